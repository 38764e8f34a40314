"""Models that score how much a sentence deserves a fact-check."""
