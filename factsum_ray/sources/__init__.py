"""Gathers publishers' sites and folders of new files into a corpus, and keeps it up to date."""

# Each is a module here with a class `Crawler`. Only names are listed, so that `factsum --help` imports none of them.
SOURCES = ("politifact", "demagog", "claimreview")
