"""Summarise fact-checks and news. The verbs are those of the `factsum` command."""

# Loaded first: importing the subpackage later would put it in the place of the verb that shares its name.
import factsum_ray.extract  # noqa: F401
from factsum_ray.api import compare, extract, read, run, score, summarize
from factsum_ray.errors import FactsumError

__all__ = ["FactsumError", "compare", "extract", "read", "run", "score", "summarize"]
