"""From a writer's candidates to the one summary that an editor sees, or to an extractive draft when none is sound."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from factsum_ray.config import Recipe
from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.reasons import reasons_of, restates
from factsum_ray.evaluate.checkers import FINDINGS, Checker, Findings, Report
from factsum_ray.evaluate.evidence import numbers
from factsum_ray.evaluate.faithfulness import GRAVE, NO_REASON, NOTHING_NEW, UNSUPPORTED_SENTENCE
from factsum_ray.evaluate.support import Support
from factsum_ray.extraction.draft import ONE_SENTENCE_WORDS
from factsum_ray.writers.claim_line import claim_line
from factsum_ray.writers.consensus import consensus_scores
from factsum_ray.writers.extractive import write_draft
from factsum_ray.writers.standalone import Pieces

SUMMARY_COLUMNS = pa.schema(
    [
        ("summary", pa.string()),
        ("reasons", pa.string()),
        ("method", pa.string()),
        *FINDINGS,
        # The rest is for scoring a run.
        ("shipped", pa.string()),  # which of the next two is `summary`: "model" or "extractive"
        ("model_summary", pa.string()),
        ("extractive", pa.string()),
        ("claim_line", pa.string()),
        ("model_supported", pa.list_(pa.bool_())),  # for each sentence of the model's first choice, before mending
    ]
)
FAULT_COST = 0.1  # off the consensus score, for each mended sentence and each of a headline's flags
UNSUPPORTED_COST = 2  # the whole range of the score: any supported headline beats an unsupported one
CANDIDATES_READ = 4  # at most, for a fact-check: the entailment model reads each
LEAST_WORDS = 0.5  # of mended reasons, as a share of the extractive draft's or of people's texts, whichever is less


@dataclass(frozen=True)
class Style:
    """What a run learnt about its summaries. The defaults serve when there is no run."""

    words: int | None = None  # the usual length of people's texts
    claim_line: bool = True  # whether a summary opens with the claim
    uses_model: bool = True  # False ships the extractive draft, and keeps the model's choice only to be scored


def add_summaries(ranked: pa.Table, recipe: Recipe, style: Style, checker: Checker) -> pa.Table:
    """The table with `SUMMARY_COLUMNS`. Rows without `candidates` get extractive drafts."""
    choices = [_Choice(row, recipe, style) for row in ranked.to_pylist()]
    # Each round checks every row's next best candidate, so the checker gets batches and no hopeless candidates.
    while undecided := [choice for choice in choices if choice.can_improve()]:
        supports = checker.supports([(choice.report, choice.waiting[0].lines) for choice in undecided])
        mended = [choice.mend_next(found) for choice, found in zip(undecided, supports, strict=True)]
        findings = checker.check([(choice.report, text.lines) for choice, text in zip(undecided, mended, strict=True)])
        for choice, text, found in zip(undecided, mended, findings, strict=True):
            choice.consider(text, found)
    findings = checker.check([(choice.with_verdict, choice.shipped.lines) for choice in choices])
    results = [choice.result() | asdict(found) for choice, found in zip(choices, findings, strict=True)]
    for field in SUMMARY_COLUMNS:
        ranked = ranked.append_column(field, pa.array([result[field.name] for result in results], field.type))
    return ranked


@dataclass(frozen=True)
class _Text:
    claim_line: str
    sentences: Sequence[str]
    score: float = -np.inf

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [self.claim_line, *self.sentences]))

    @property
    def lines(self) -> str:
        """The summary for the checker: line breaks keep its sentences apart, whatever their punctuation."""
        return "\n".join([self.claim_line, *self.sentences])


class _Choice:
    """One row's best text so far, and its candidates that wait to be checked."""

    def __init__(self, row: dict[str, Any], recipe: Recipe, style: Style) -> None:
        self.recipe, self.style = recipe, style
        headline = bool(style.words and style.words <= ONE_SENTENCE_WORDS and not (row["claim"] or row["verdict"]))
        self.mends = recipe.decode.guard and not headline
        self.with_verdict = Report(row, headline, claim_line(row))
        # When the verdict is withheld it has no say in the choice, but the flags still hold the result against it.
        self.report = (
            self.with_verdict if recipe.decode.verdict else replace(self.with_verdict, row=row | {"verdict": ""})
        )
        self.line = self.report.claim_line if style.claim_line else ""

        draft = write_draft(self.report, recipe, style.words)
        self.draft = self.best = _Text(self.line if draft.sentences else "", draft.sentences)
        for sentence, sources in zip(draft.sentences, draft.sources, strict=True):
            self._vouch_for(sentence, sources)
        for sentence in self.report.split(self.line):
            self._vouch_for(sentence, self.report.guard.source.supporting(sentence))
        self.waiting = self._ranked(row.get("candidates") or [])
        self.first_supported: list[bool] | None = None

    def _vouch_for(self, text: str, sources: Sequence[int]) -> None:
        """Spares the entailment model what factsum built itself, from the claim or from these report sentences."""
        self.report.supports.update(dict.fromkeys(self.report.split(text), Support(list(sources))))

    def _ranked(self, candidates: list[str]) -> list[_Text]:
        """The candidates, best first. Without the guard, only the best, as it was written."""
        if self.recipe.decode.guard:
            candidates = list(map(self.report.guard.repair, candidates))
        if self.mends:
            texts = [_Text(self.line, reasons) for reasons in map(self._reasons, candidates) if reasons]
        else:
            texts = [_Text("", [text]) for text in candidates if text or not self.recipe.decode.guard]
        if not texts:
            return []
        draft = "" if self.report.headline else self.draft.summary
        scores = consensus_scores([text.summary for text in texts], draft, self.style.words)
        ranked = [replace(texts[place], score=scores[place]) for place in np.argsort(-scores, kind="stable")]
        if not self.recipe.decode.guard:
            return ranked[:1]
        distinct = list({text.summary: text for text in ranked}.values())
        return distinct[:CANDIDATES_READ] if self.mends else distinct

    def _reasons(self, candidate: str) -> list[str]:
        """The candidate's sentences, without the model's own ways of stating the claim."""
        sentences, claim = self.report.split(candidate), self.report.guard.claim
        if sentences and claim.is_reported_by(sentences[0], self.report.guard.speaker):
            del sentences[0]
        return [text for text in sentences if not restates(text, claim.text) or not claim.is_restated_by(text)]

    def can_improve(self) -> bool:
        """Faults only lower a score, so a candidate that starts no higher than the best cannot win."""
        return bool(self.waiting) and self.waiting[0].score > self.best.score

    def mend_next(self, supports: list[tuple[str, Support]]) -> _Text:
        """The next candidate, with each doubtful sentence replaced by its evidence or dropped."""
        text = self.waiting.pop(0)
        written = supports[len(self.report.split(text.claim_line)) :]
        if self.first_supported is None:
            self.first_supported = [support.among(1) >= self.recipe.check.threshold for _, support in written]
        if not self.mends:
            return text
        kept = list(self._sound_sentences(written))
        changes = sum(sentence not in kept for sentence, _ in written)
        return _Text(text.claim_line, kept, text.score - FAULT_COST * changes)

    def _sound_sentences(self, written: list[tuple[str, Support]]) -> Iterator[str]:
        report, prose = self.report, get_language(self.report.guard.language).prose
        least = max(self.recipe.check.keep, self.recipe.check.threshold)
        kept = [(sentence, report.supports[sentence].evidence) for sentence in report.split(self.line)]
        follows_on = False  # whether the sentence before is the one that the model wrote there
        for sentence, support in written:
            faults = report.reasoning.sentence_faults([*kept, (sentence, support.evidence)])
            faults += [kind for kind, _ in report.guard.support_faults(sentence)]
            dangles = not follows_on and prose.back_reference.search(sentence)
            # The entailment model is blind to a figure from one sentence joined to the words of another.
            is_spliced = support.judge and len(support.evidence) > 1 and numbers(sentence, report.guard.language)
            follows_on = support.among(1) >= least and not (faults or dangles or is_spliced)
            if not follows_on:
                is_needless = NOTHING_NEW in faults or NO_REASON in faults
                sentence = "" if is_needless else self._stand_in(support.evidence, kept)
            if sentence:
                kept.append((sentence, support.evidence))
                yield sentence

    def _stand_in(self, evidence: list[int], kept: list[tuple[str, list[int]]]) -> str:
        """The best evidence, if it can stand alone and the summary does not draw on it already; else empty."""
        piece = self._pieces.piece(evidence[0]) if evidence else None
        if not piece or not piece.alone or piece.cues.restates or any(used[:1] == evidence[:1] for _, used in kept):
            return ""
        [(sentence, sources)] = self._pieces.write([piece], " ".join(text for text, _ in kept))
        self._vouch_for(sentence, sources)
        return sentence

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self.report)

    def consider(self, text: _Text, findings: Findings) -> None:
        """Takes the text if it is sound and the best so far. Without the guard, any text is sound."""
        kinds = [flag["kind"] for flag in findings.flags]
        if self.mends:
            usual_words = min(_words(self.draft), self.style.words or np.inf)
            is_sound = not kinds and _words(text) >= max(1, LEAST_WORDS * usual_words)
        else:
            is_sound = GRAVE.isdisjoint(kinds) or not self.recipe.decode.guard
        text = replace(
            text, score=text.score - FAULT_COST * len(kinds) - UNSUPPORTED_COST * (UNSUPPORTED_SENTENCE in kinds)
        )
        if is_sound and text.score > self.best.score:
            self.best = text

    @property
    def shipped(self) -> _Text:
        return self.best if self.style.uses_model else self.draft

    def result(self) -> dict[str, Any]:
        row, reasons = self.report.row, " ".join(self.shipped.sentences)
        is_as_written = not self.mends and self.shipped is not self.draft
        return {
            "summary": self.shipped.summary,
            "reasons": reasons_of(reasons, row["claim"], row["language"]) if is_as_written else reasons,
            "method": "extractive" if self.shipped is self.draft else "model",
            "shipped": "model" if self.style.uses_model else "extractive",
            "model_summary": self.best.summary,
            "extractive": self.draft.summary,
            "claim_line": self.report.claim_line,
            "model_supported": self.first_supported or [],
        }


def _words(text: _Text) -> int:
    return sum(len(sentence.split()) for sentence in text.sentences)
