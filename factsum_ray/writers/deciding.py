"""Chooses the sentences that decide a verdict: the ranker's best, weighed by how they bear on the claim."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.reasons import restates
from factsum_ray.corpus.verdicts import normalise_verdict
from factsum_ray.corpus.words import lemmas
from factsum_ray.evaluate.checkers import Report
from factsum_ray.evaluate.evidence import numbers
from factsum_ray.extraction.draft import MIN_WORDS, expected_matches
from factsum_ray.writers.standalone import Piece, Pieces

PASSAGES = 11  # every combination of this many is tried
PASSAGE_SENTENCES = 2
WEAKEST = 0.5  # of the second best passage's promise: any less is filler
LEAD_SENTENCES = 8
NEAR_FIGURE = 0.1
SAME_POINT = 0.7  # the share of the shorter sentence's words that the other has

# What a sentence's score is multiplied by.
QUOTED = 0.8  # if it is all quotation
LEAD = 0.7  # if it sets the scene, where a rumour is often retold as fact
OPPOSES = 0.6  # if it points away from the verdict
RESTATES = 0.75  # if it has much of the claim's wording, which the claim line has given
ANSWERS = 1.25
FRAGMENT = 0.5  # if it is short and judges nothing
OFF_TOPIC = 0.85
ON_TOPIC = 1.2
CONCLUDES = 1.12
RULING = 1.8  # if it is the reason in a rating, or stands under a heading such as "Our ruling"

# What a set's expected F1 is multiplied by.
ANSWERED = 1.45
UNCHALLENGED = 0.5  # if the claim is not true and nothing says so
UNINTRODUCED = 0.94  # for each "the study" that nothing before it names
ADJACENT = 1.01
ALONE = 0.7
TOO_LONG = 0.3
LONGEST = 1.3
PULL = 0.75


@dataclass(frozen=True)
class _Candidate:
    piece: Piece
    words: int
    content: frozenset[str]
    unintroduced: frozenset[str]
    weight: float
    answer: float  # from 0 to 1: how squarely it answers the claim as the verdict does
    challenges: bool


def ranked_choices(report: Report, pieces: Pieces, words: int, sentences: int) -> Iterator[list[Piece]]:
    """Sets of at most `sentences` pieces and about `words` words, each in report order, the best set first."""
    judge = _Judge(report, pieces)
    candidates, passages = _best_passages(report, pieces, judge, min(PASSAGE_SENTENCES, sentences))
    if not passages:
        return
    sets = np.zeros((1, len(candidates)), bool)
    for passage in passages:
        joined = sets | [candidate.piece.index in passage for candidate in candidates]
        sets = np.concatenate([sets, joined[joined.sum(axis=1) <= sentences]])
    sets = sets[1:]

    indexes = [candidate.piece.index for candidate in candidates]
    lengths = sets @ [candidate.words for candidate in candidates]
    value = expected_matches(report.row, indexes, sets * [candidate.weight for candidate in candidates])
    value = (value + 1e-6) / (lengths + PULL * words) * _coherence(candidates, sets)
    value *= ANSWERED ** (sets * [candidate.answer for candidate in candidates]).max(axis=1)
    value[lengths > LONGEST * words] *= TOO_LONG
    value[sets.sum(axis=1) == 1] *= ALONE
    if judge.against:
        value[~(sets & [candidate.challenges for candidate in candidates]).any(axis=1)] *= UNCHALLENGED
    for best in np.argsort(-value, kind="stable"):
        yield [candidates[column].piece for column in np.flatnonzero(sets[best])]


def _best_passages(
    report: Report, pieces: Pieces, judge: "_Judge", longest: int
) -> tuple[list[_Candidate], list[list[int]]]:
    """The most promising passages, as indexes of sentences, and the candidates for those sentences in order."""
    scores = report.row["score"]
    found = [passage for index in range(len(scores)) if (passage := pieces.passage(index, longest))]
    judged = {piece.index: judge.candidate(piece) for piece in {piece for passage in found for piece in passage}}
    passages = [[piece.index for piece in passage] for passage in found]

    def promise(passage: list[int]) -> float:
        mean = sum(scores[index] * judged[index].weight for index in passage) / len(passage)
        return float(mean * ANSWERED ** max(judged[index].answer for index in passage))

    passages = [passage for passage in passages if all(judged[index].weight for index in passage)]
    passages.sort(key=promise, reverse=True)
    strong = [passage for passage in passages[:PASSAGES] if promise(passage) >= WEAKEST * promise(passages[1])] if len(passages) > 1 else passages
    challenging = [passage for passage in passages[len(strong) :] if any(judged[index].challenges for index in passage)]
    best = strong + (challenging[:2] if judge.against else [])
    return [judged[index] for index in sorted({index for passage in best for index in passage})], best


def _coherence(candidates: list[_Candidate], sets: np.ndarray) -> np.ndarray:
    """For each set, a factor for how its sentences read together."""
    factors = np.ones(len(sets))
    for column, later in enumerate(candidates):
        introduced = np.full(len(sets), not later.unintroduced)
        for other, earlier in enumerate(candidates[:column]):
            both = sets[:, column] & sets[:, other]
            if len(earlier.content & later.content) > SAME_POINT * min(len(earlier.content), len(later.content)):
                factors[both] *= ALONE
            if later.piece.index == earlier.piece.index + 1:
                factors[both] *= ADJACENT
            if later.unintroduced <= earlier.content or later.piece.index == earlier.piece.index + 1:
                introduced |= both
        factors[sets[:, column] & ~introduced] *= UNINTRODUCED
    return factors


class _Judge:
    """Weighs the pieces of one report against its claim and verdict."""

    def __init__(self, report: Report, pieces: Pieces) -> None:
        row, sentences = report.row, report.row["sentences"]
        self._row, self._guard, self._pieces = row, report.guard, pieces
        self._language = get_language(row["language"])
        self._verdict = normalise_verdict(row["verdict"])
        self.against = self._verdict not in {"", "true", "mostly true"}
        self._claim = frozenset(lemmas(row["claim"], self._language.code))
        self._figures = self._figures_in(row["claim"])
        is_heading = self._language.prose.conclusion_heading.fullmatch
        self._ruling = max((index for index, text in enumerate(sentences) if is_heading(text)), default=len(sentences))
        lead = enumerate(sentences[: min(LEAD_SENTENCES, len(sentences) // 3)])
        self._lead = max((index for index, text in lead if restates(text, row["claim"])), default=-1)

    def candidate(self, piece: Piece) -> _Candidate:
        cues, code = piece.cues, self._language.code
        text = piece.alone or piece.in_place
        content = frozenset(lemmas(text, code))
        share = len(content & self._claim) / max(len(self._claim), 1)
        contrast = cues.contrast and self._language.phrases.contrast.search(folded(text))
        challenges = bool(cues.refutation or cues.denial or contrast) and self._guard.challenges(text)
        denies = challenges * max(cues.refutation, 0.6 * cues.denial, 0.4)
        confirms = cues.confirmation * (not cues.refutation) * (0.5 if cues.denial else 1)
        in_lead = piece.index <= self._lead and not (cues.refutation or confirms)

        figures = self._figures_in(text) if self._figures else set()
        matches = any(abs(one - other) <= NEAR_FIGURE * other for one in figures for other in self._figures)
        corrects = bool(figures - self._figures) and share >= 0.3
        answer, opposition = self._stance(share, denies, confirms, matches, corrects)
        about_claim = min(1, 0.2 + 1.2 * share + 0.4 * (cues.names_claimant or cues.claim_noun or matches))
        answer *= about_claim * (1 - cues.quoted / 2) * (not in_lead)
        weight = ANSWERS**answer * OPPOSES**opposition * QUOTED**cues.quoted * ON_TOPIC ** min(share, 0.6)
        weight *= OFF_TOPIC ** (not (share or cues.names_claimant or cues.claim_noun or answer))
        weight *= LEAD**in_lead * CONCLUDES**cues.conclusion
        weight *= RULING ** (piece.from_rating or piece.index > self._ruling)
        weight *= FRAGMENT ** (len(text.split()) < MIN_WORDS and not (cues.refutation or confirms))
        if cues.restates and (in_lead or not answer or (self.against and not denies)):
            weight = 0
        weight *= RESTATES**cues.restates
        nouns = frozenset(lemmas(" ".join(self._language.prose.definite.findall(text)), code)) - self._claim
        words = len(self._pieces.write([piece], self._row["claim"])[0][0].split())
        return _Candidate(piece, words, content, nouns, weight, answer, challenges)

    def _stance(self, share: float, denies: float, confirms: float, matches: bool, corrects: bool) -> tuple[float, float]:
        """How far the sentence points towards the verdict, and how far away from it."""
        if self.against:
            return max(denies, 0.5 * corrects), confirms * (not denies) * (self._verdict != "half true")
        if self._verdict:
            bears_out = max(0.8 * matches, 0.6 * (share >= 0.5)) * (denies < 0.5)
            return max(confirms, bears_out), denies * (1 if self._verdict == "true" else 0.5)
        return 0.6 * max(denies, confirms, matches), 0

    def _figures_in(self, text: str) -> set[float]:
        """Its figures, without years."""
        return {value for _, value, _ in numbers(text, self._language.code) if value != 1 and not 1900 <= value <= 2100}
