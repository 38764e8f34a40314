"""Summarise fact-checks and news. The verbs are those of the `factsum` command."""

from factsum_ray import checkworthy
from factsum_ray.api import (
    compare,
    extract,
    nightly,
    read,
    run,
    score,
    scrape,
    summarize,
    summarize_corpus,
)
from factsum_ray.errors import FactsumError, SourcesFailed

__all__ = [
    "FactsumError",
    "SourcesFailed",
    "checkworthy",
    "compare",
    "extract",
    "nightly",
    "read",
    "run",
    "score",
    "scrape",
    "summarize",
    "summarize_corpus",
]
