"""Minimum Bayes risk: the best candidate is the one that shares most wording with what else the model might write."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from factsum_ray.corpus.words import words

SHORTFALL_COST = 0.1  # for falling short of people's length by all of it. More buys length with ROUGE-2


def consensus_scores(candidates: Sequence[str], draft: str, usual_words: int | None) -> np.ndarray:
    """Higher is better. The extractive draft, if there is one, has a third of the say."""
    scores = agreement(candidates, [*candidates, *[draft] * (len(candidates) // 2 if draft else 0)])
    if usual_words:
        lengths = np.array([len(text.split()) for text in candidates])
        scores -= SHORTFALL_COST * (1 - lengths / usual_words).clip(min=0)
    return scores


def agreement(candidates: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """Each candidate's mean ROUGE-1 + ROUGE-2 F against the references, from 0 to 2."""
    texts = [words(text) for text in (*candidates, *references)]
    total = np.zeros(len(candidates))
    for terms in (texts, [list(pairwise(text)) for text in texts]):
        present = _occurrences(terms)
        rows, others = present[: len(candidates)], present[len(candidates) :]
        total += (2 * rows @ others.T / np.maximum(rows.sum(1)[:, None] + others.sum(1), 1)).mean(1)
    return total


def _occurrences(texts: Sequence[Sequence[object]]) -> np.ndarray:
    """A column for each term's first, second, … use, so that a dot product counts clipped matches."""
    columns: dict[tuple[object, int], int] = {}
    places = [
        [columns.setdefault((term, use), len(columns)) for term, uses in Counter(text).items() for use in range(uses)]
        for text in texts
    ]
    present = np.zeros((len(texts), len(columns)), np.float32)
    for row, columns_used in zip(present, places, strict=True):
        row[columns_used] = 1
    return present
