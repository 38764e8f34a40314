"""Parsers of fact-check pages, for saved files and for the crawlers in `sources`."""
