"""From a writer's candidates to the one summary that an editor sees, or to an extractive draft when none is sound."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from factsum_ray.config import Recipe
from factsum_ray.evaluate.checkers import Checker, Report, find_flags
from factsum_ray.evaluate.faithfulness import GRAVE, Flag
from factsum_ray.extraction.draft import ONE_SENTENCE_WORDS
from factsum_ray.writers.consensus import consensus_scores
from factsum_ray.writers.extractive import write_draft

SUMMARY_COLUMNS = pa.schema(
    [
        ("summary", pa.string()),
        ("method", pa.string()),
        ("evidence", pa.list_(pa.struct([("text", pa.string()), ("sentences", pa.list_(pa.int32()))]))),
        ("flags", pa.list_(pa.struct([("kind", pa.string()), ("text", pa.string())]))),
        ("extractive", pa.string()),
    ]
)
FLAG_COST = 0.1  # off the consensus score, for each unsupported number, name or quotation


def add_summaries(ranked: pa.Table, recipe: Recipe, words: int | None, checkers: Sequence[Checker]) -> pa.Table:
    """Adds `SUMMARY_COLUMNS`. `words` is the usual length of people's texts. Rows without `candidates` get drafts."""
    choices = [_Choice(row, recipe, words) for row in ranked.to_pylist()]
    # Each round checks every row's next best candidate, so checkers get batches and never see hopeless candidates.
    while undecided := [choice for choice in choices if choice.can_improve()]:
        batch = [(choice.report, choice.waiting[0][1]) for choice in undecided]
        for choice, flags in zip(undecided, find_flags(checkers, batch), strict=True):
            choice.judge_next(flags)
    final_flags = find_flags(checkers, [(choice.with_verdict, choice.summary) for choice in choices])
    results = [choice.result(flags) for choice, flags in zip(choices, final_flags, strict=True)]
    for field in SUMMARY_COLUMNS:
        ranked = ranked.append_column(field, pa.array([result[field.name] for result in results], field.type))
    return ranked


class _Choice:
    """One row's best summary so far, and its candidates that wait to be checked."""

    def __init__(self, row: dict[str, Any], recipe: Recipe, words: int | None) -> None:
        settings = recipe.decode
        headline = bool(words and words <= ONE_SENTENCE_WORDS and not (row["claim"] or row["verdict"]))
        self.with_verdict = Report(row, headline)
        # When the verdict is withheld it has no say in the choice, but the flags still hold the result against it.
        self.report = self.with_verdict if settings.verdict else Report(row | {"verdict": ""}, headline)
        self.draft = write_draft(self.report, words)
        self.summary, self.method, self.score = self.draft, "extractive", -np.inf
        self.waiting: list[tuple[float, str]] = []  # best first
        candidates = row.get("candidates") or []
        if settings.guard:
            candidates = [text for text in map(self.report.guard.repair, candidates) if text]
        if candidates:
            scores = consensus_scores(candidates, "" if headline else self.draft, words)
            self.waiting = [(scores[index], candidates[index]) for index in np.argsort(-scores, kind="stable")]
            if not settings.guard:
                self.judge_next([])

    def can_improve(self) -> bool:
        """Flags only lower a score, so a candidate that starts no higher than the best cannot win."""
        return bool(self.waiting) and self.waiting[0][0] > self.score

    def judge_next(self, flags: list[Flag]) -> None:
        score, text = self.waiting.pop(0)
        score -= FLAG_COST * len(flags)
        if score > self.score and not any(flag["kind"] in GRAVE for flag in flags):
            self.summary, self.method, self.score = text, "model", score

    def result(self, flags: list[Flag]) -> dict[str, Any]:
        evidence = self.with_verdict.guard.evidence(self.summary)
        return {
            "summary": self.summary,
            "method": self.method,
            "evidence": evidence,
            "flags": flags,
            "extractive": self.draft,
        }
