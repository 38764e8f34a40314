"""Checks batches of summaries against their reports: the guard's rules, each sentence's support, and the reasoning."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import pyarrow as pa

from factsum_ray.config import CheckSettings
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.evaluate.faithfulness import FLAG_KINDS, REPEATS_CLAIM, UNSUPPORTED_SENTENCE, Flag, Guard
from factsum_ray.evaluate.reasoning import Reasoning
from factsum_ray.evaluate.support import Support, find_support

FINDINGS = pa.schema(
    [
        ("evidence", pa.list_(pa.struct([("text", pa.string()), ("sentences", pa.list_(pa.int32()))]))),
        ("flags", pa.list_(pa.struct([("kind", pa.string()), ("text", pa.string())]))),
        ("support", pa.float64()),
        ("check_note", pa.string()),
    ]
)
NOT_CHECKED = "entailment was not checked: only the words were compared with the report"

# Language models open with a line such as "Here is a summary in 80 words:", which says nothing about the report.
_PREAMBLE = re.compile(r"\A[^\n.]{0,60}\b(?:summary|shrnutí)\b[^\n.]{0,60}:[ \t]*\n", re.IGNORECASE)


@dataclass(frozen=True)
class Report:
    """What a summary is checked against."""

    row: Mapping[str, Any]  # a record with its `sentences`
    headline: bool = False  # whether its summary is a headline
    claim_line: str = ""  # the built one, which is never at fault
    supports: dict[str, Support] = field(default_factory=dict)  # by sentence, so that each is judged once

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.row, self.row["sentences"], self.headline)

    @cached_property
    def reasoning(self) -> Reasoning:
        return Reasoning(self.row, self.guard)

    def split(self, text: str) -> list[str]:
        return split_sentences(text, self.row["language"])


Batch = Sequence[tuple[Report, str]]  # each report with a summary of it


@dataclass(frozen=True)
class Findings:
    """The `FINDINGS` columns of one summary."""

    evidence: list[dict[str, Any]]  # each sentence's `text`, and the places of the report's `sentences` behind it
    flags: list[Flag]
    support: float  # the weakest sentence's, from 0 to 1
    check_note: str  # NOT_CHECKED, or empty


def guard_flags(batch: Batch) -> list[list[Flag]]:
    return [report.guard.flags(summary) for report, summary in batch]


def reasoning_flags(batch: Batch) -> list[list[Flag]]:
    return [
        []
        if report.headline
        else report.reasoning.flags([(text, report.supports[text].evidence) for text in report.split(summary)])
        for report, summary in batch
    ]


# Each returns the flags of every summary in a batch. They run after each sentence has its entry in `Report.supports`.
RULES: tuple[Callable[[Batch], list[list[Flag]]], ...] = (guard_flags, reasoning_flags)


class Checker:
    def __init__(self, settings: CheckSettings) -> None:
        self.settings = settings

    def supports(self, batch: Batch) -> list[list[tuple[str, Support]]]:
        """Each summary's sentences, with their support."""
        split = [(report, report.split(summary)) for report, summary in batch]
        new = [
            (report, sentence)
            for report, sentences in split
            for sentence in dict.fromkeys(sentences)
            if sentence not in report.supports
        ]
        found = find_support([(report.guard, sentence) for report, sentence in new], self.settings)
        for (report, sentence), support in zip(new, found, strict=True):
            report.supports[sentence] = support
        return [[(sentence, report.supports[sentence]) for sentence in sentences] for report, sentences in split]

    def check(self, batch: Batch) -> list[Findings]:
        """What is found in each summary."""
        batch = [(report, _PREAMBLE.sub("", summary)) for report, summary in batch]
        supports = self.supports(batch)
        flags = [list(chain(*found)) for found in zip(*(rule(batch) for rule in RULES), strict=True)]
        return list(map(self._findings, (report for report, _ in batch), supports, flags))

    def _findings(self, report: Report, sentences: list[tuple[str, Support]], flags: list[Flag]) -> Findings:
        judges = [support.judge for _, support in sentences if support.judge]
        scores = {text: round(support.among(len(judges)), 4) for text, support in sentences}
        flags += [
            Flag(kind=UNSUPPORTED_SENTENCE, text=text)
            for text, score in scores.items()
            if score < self.settings.threshold
        ]
        built = {*report.split(report.claim_line), *report.claim_line.split()}
        flags = [flag for flag in flags if flag["kind"] == REPEATS_CLAIM or flag["text"] not in built]
        return Findings(
            evidence=[{"text": text, "sentences": support.evidence} for text, support in sentences],
            flags=sorted(flags, key=lambda flag: FLAG_KINDS.index(flag["kind"])),
            support=min(scores.values(), default=0.0),
            check_note=NOT_CHECKED if "words" in judges else "",
        )
