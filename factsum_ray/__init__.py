"""Summarise fact-checks and news. The verbs are those of the `factsum` command."""

from factsum_ray import checkworthy
from factsum_ray.api import (
    Summarizer,
    check,
    compare,
    doctor,
    dry_run,
    export,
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
    "Summarizer",
    "check",
    "checkworthy",
    "compare",
    "doctor",
    "dry_run",
    "export",
    "extract",
    "nightly",
    "read",
    "run",
    "score",
    "scrape",
    "summarize",
    "summarize_corpus",
]
