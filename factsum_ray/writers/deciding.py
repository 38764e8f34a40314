"""Chooses the sentences that decide a verdict: every set of the most promising passages is scored as a whole."""

import heapq
from collections.abc import Iterator

import numpy as np

from factsum_ray.evaluate.checkers import Report
from factsum_ray.extraction.draft import expected_matches
from factsum_ray.writers.standalone import Piece, Pieces
from factsum_ray.writers.weighing import Candidate, Weigher

READ_SENTENCES = 150  # of a longer report, only the ranker's best
PASSAGES = 11
PASSAGE_SENTENCES = 2
WEAKEST = 0.65  # a passage with less than this share of the second best one's promise is filler
SAME_POINT = 0.6  # the share of the shorter sentence's words that the other has
LONGEST = 1.3  # times the wanted length
F1_LENGTH = 0.75  # the best F1 against a text of this share of the wanted length comes at about the wanted length

# What a set's expected F1 is multiplied by, if…
ANSWERED = 1.5  # one of its sentences squarely answers the claim
ADJACENT = 1.01  # two are neighbours in the report
UNINTRODUCED = 0.94  # one has "the study", and none before it names a study
REPEATS = 0.7  # two make the same point
SINGLE = 0.7  # it has one sentence
UNCHALLENGED = 0.5  # the claim is not true, and none says so
TOO_LONG = 0.3


def ranked_choices(report: Report, pieces: Pieces, words: int, sentences: int) -> Iterator[list[Piece]]:
    """Sets of at most `sentences` pieces and about `words` words, each in report order, the best set first."""
    weigher = Weigher(report, pieces)
    passages = _best_passages(report.row["score"], pieces, weigher, min(PASSAGE_SENTENCES, sentences))
    if not passages:
        return
    candidates = sorted({one for passage in passages for one in passage}, key=lambda one: one.piece.index)
    sets = np.zeros((1, len(candidates)), bool)
    for passage in passages:
        joined = sets | [one in passage for one in candidates]
        sets = np.unique(np.concatenate([sets, joined[joined.sum(axis=1) <= sentences]]), axis=0)
    sets = sets[sets.any(axis=1)]

    indexes, weights = [one.piece.index for one in candidates], [one.weight for one in candidates]
    lengths = sets @ [one.words for one in candidates]
    value = (expected_matches(report.row, indexes, sets * weights) + 1e-6) / (lengths + F1_LENGTH * words)
    value *= _coherence(candidates, sets) * ANSWERED ** (sets * [one.answer for one in candidates]).max(axis=1)
    value[lengths > LONGEST * words] *= TOO_LONG * LONGEST * words / lengths[lengths > LONGEST * words]
    value[sets.sum(axis=1) == 1] *= SINGLE
    if weigher.needs_challenge:
        value[~(sets & [one.challenges for one in candidates]).any(axis=1)] *= UNCHALLENGED
    for best in np.argsort(-value, kind="stable"):
        yield [candidates[column].piece for column in np.flatnonzero(sets[best])]


def _best_passages(scores: list[float], pieces: Pieces, weigher: Weigher, longest: int) -> list[list[Candidate]]:
    """The most promising passages. If the claim needs a challenge, some that have one are among them."""
    indexes = heapq.nlargest(READ_SENTENCES, range(len(scores)), key=scores.__getitem__)
    found = [passage for index in indexes if (passage := pieces.passage(index, longest))]
    weighed = {piece: weigher.weigh(piece) for piece in {piece for passage in found for piece in passage}}

    def promise(passage: list[Candidate]) -> float:
        mean = sum(scores[one.piece.index] * one.weight for one in passage) / len(passage)
        return float(mean * ANSWERED ** max(one.answer for one in passage))

    passages = [[weighed[piece] for piece in passage] for passage in found]
    passages = sorted((each for each in passages if all(one.weight for one in each)), key=promise, reverse=True)
    least = WEAKEST * min(map(promise, passages[:2]), default=0)
    best = [passage for passage in passages[:PASSAGES] if promise(passage) >= least]
    challenging = [passage for passage in passages[len(best) :] if any(one.challenges for one in passage)]
    return best + (challenging[:2] if weigher.needs_challenge else [])


def _coherence(candidates: list[Candidate], sets: np.ndarray) -> np.ndarray:
    """For each set, a factor for how its sentences read together."""
    factors = np.ones(len(sets))
    for column, later in enumerate(candidates):
        introduced = np.full(len(sets), not later.unintroduced)
        for other, earlier in enumerate(candidates[:column]):
            both, adjacent = sets[:, column] & sets[:, other], later.piece.index == earlier.piece.index + 1
            shared = len(earlier.content & later.content)
            if adjacent:  # neighbours that share their words usually compare two things
                factors[both] *= ADJACENT
            elif shared > SAME_POINT * min(len(earlier.content), len(later.content)):
                factors[both] *= REPEATS
            if adjacent or later.unintroduced <= earlier.content:
                introduced |= both
        factors[sets[:, column] & ~introduced] *= UNINTRODUCED
    return factors
