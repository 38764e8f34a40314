"""Summaries that need no training: whole sentences of the report, chosen by a simple rule up to a word budget."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.words import words

BASELINES = ("first-sentences", "last-sentences", "random-sentences", "textrank", "biased-textrank")
CLAIM_ALONE = "claim-alone"  # a further baseline for fact-checks: the claim line, with no reasons

_DAMPING = 0.85
_MOST_ITERATIONS = 100
_SETTLED = 1e-6


def baseline_summaries(sentences: Sequence[str], claim: str, language: str, budget: int, seed: int) -> dict[str, str]:
    """Each baseline's summary of one report, as near to `budget` words as whole sentences allow."""
    places = range(len(sentences))
    # Seeded by the text, so that a report gets the same sentences in whichever shard it falls.
    shuffled = random.Random(f"{seed} {' '.join(sentences)}").sample(places, len(places))
    ranked = [np.argsort(-ranks.round(9), kind="stable").tolist() for ranks in textrank(sentences, claim, language)]
    orders = (places, reversed(places), shuffled, *ranked)
    return {name: _fill(sentences, order, budget) for name, order in zip(BASELINES, orders, strict=True)}


def textrank(sentences: Sequence[str], claim: str, language: str) -> tuple[np.ndarray, np.ndarray]:
    """TextRank (Mihalcea and Tarau 2004) and Biased TextRank (Kazemi et al. 2020) over TF-IDF cosines.

    The biased walk restarts at sentences in proportion to their likeness to the claim; with no claim, anywhere.
    """
    if not sentences:
        return np.empty(0), np.empty(0)
    graph = _CosineGraph([*sentences, claim], get_language(language).stop_words)
    is_sentence = np.append(np.ones(len(sentences)), 0.0)
    degree = graph.multiply(is_sentence)
    outflow = np.divide(is_sentence, degree, out=np.zeros_like(degree), where=degree > 1e-9)

    def walk(restart: np.ndarray) -> np.ndarray:
        ranks = restart = restart / restart.sum()
        for _ in range(_MOST_ITERATIONS):
            moved = _DAMPING * is_sentence * graph.multiply(ranks * outflow)
            before, ranks = ranks, moved + (1 - moved.sum()) * restart
            if np.abs(ranks - before).sum() < _SETTLED:
                break
        return ranks[:-1]

    plain = walk(is_sentence)
    likeness = graph.multiply(1 - is_sentence) * is_sentence
    return plain, walk(likeness) if likeness.any() else plain


class _CosineGraph:
    """Cosines between the texts' TF-IDF vectors. The square matrix is never formed, so cost grows with the words."""

    def __init__(self, texts: Sequence[str], stop_words: Iterable[str]) -> None:
        ignored = frozenset(stop_words)
        vocabulary: dict[str, int] = {}
        counts = Counter(
            (place, vocabulary.setdefault(word, len(vocabulary)))
            for place, text in enumerate(texts)
            for word in words(text)
            if word not in ignored
        )
        self.size = len(texts)
        self.text, self.word = np.array(list(counts), dtype=np.intp).reshape(-1, 2).T.copy()
        rarity = 1 + np.log((1 + self.size) / (1 + np.bincount(self.word)))
        weight = np.fromiter(counts.values(), float) * rarity[self.word]
        length = np.sqrt(np.bincount(self.text, weight**2, self.size))
        self.weight = weight / length[self.text]
        self.self_cosine = (length > 0).astype(float)

    def multiply(self, values: np.ndarray) -> np.ndarray:
        """For each text, the sum of the other texts' values, weighted by cosine."""
        by_word = np.bincount(self.word, self.weight * values[self.text])
        return np.bincount(self.text, self.weight * by_word[self.word], self.size) - self.self_cosine * values


def _fill(sentences: Sequence[str], order: Iterable[int], budget: int) -> str:
    """Takes sentences in this order while each brings the length nearer the budget; gives them in the report's."""
    chosen: list[int] = []
    total = 0
    for place in order:
        length = len(sentences[place].split())
        if chosen and total + length / 2 > budget:
            break
        chosen.append(place)
        total += length
    return " ".join(sentences[place] for place in sorted(chosen))
