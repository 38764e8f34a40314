"""Writers take reports as text and give candidate summaries."""
