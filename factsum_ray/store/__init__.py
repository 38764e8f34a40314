"""Files and step folders, on disk or S3."""
