"""Reads debates, speeches, captions and articles into sentences with their speakers."""
