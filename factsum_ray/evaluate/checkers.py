"""A checker finds the faults in a batch of summaries. `load_checkers` lists those that every summary passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from factsum_ray.config import Recipe
from factsum_ray.evaluate.faithfulness import Flag, Guard


@dataclass(frozen=True)
class Report:
    """What a summary is checked against."""

    row: Mapping[str, Any]  # a record with its `sentences`
    headline: bool = False  # whether its summary is a headline

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.row, self.row["sentences"], self.headline)


Batch = Sequence[tuple[Report, str]]  # each report with a summary of it


class Checker(Protocol):
    def flags(self, batch: Batch) -> list[list[Flag]]:
        """The faults of each summary."""


class WordChecker:
    def flags(self, batch: Batch) -> list[list[Flag]]:
        return [report.guard.flags(summary) for report, summary in batch]


def load_checkers(recipe: Recipe) -> list[Checker]:
    return [WordChecker()]


def find_flags(checkers: Sequence[Checker], batch: Batch) -> list[list[Flag]]:
    """Each summary's flags from all the checkers."""
    by_summary = zip(*(checker.flags(batch) for checker in checkers), strict=True)
    return [[flag for flags in found for flag in flags] for found in by_summary]
