"""An extractive draft: the report's sentences that, by the ranker's scores, best match the justification together."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from factsum_ray.corpus.languages import get_language
from factsum_ray.extraction.terms import Terms, find_terms

JUSTIFICATION_WORDS = 70
EXTRA_WORDS = 16  # more than the ranker adds to a length: short sentences are worth more than they score
ONE_SENTENCE_WORDS = 25  # a wanted length up to this is a headline
MIN_WORDS = 7  # a shorter sentence says little out of its place, and is taken only for want of any other
REPEAT_DISCOUNT = 0.5
PAIR_CHANCE, WORD_CHANCE, STOP_WORD_CHANCE = 0.05, 0.15, 0.3
CLAIM_USES = 3


def extractive_draft(row: Mapping[str, Any], allows: Callable[[str], bool], words: int | None = None) -> list[int]:
    """The indexes of the draft's sentences, in report order; empty only if `allows` passes none.

    A score tells how much of a sentence a justification of about `words` words would match. Sentences are added for as
    long as one raises the draft's expected F1, in which wording that the draft has already counts for less.
    """
    sentences = row["sentences"]
    terms = find_terms(sentences)
    wanted = words or JUSTIFICATION_WORDS
    worth, again = _worth(terms, row)
    again = again[terms.term]

    chosen: list[int] = []
    is_open = np.ones(len(sentences), bool)
    is_fragment = terms.lengths < MIN_WORDS
    matches = length = 0.0
    while is_open.any() and not (chosen and words and words <= ONE_SENTENCE_WORDS):
        gains = np.bincount(terms.sentence, worth, len(sentences))
        f1 = (matches + gains) / (length + terms.lengths + wanted)
        if chosen:
            is_open &= ~is_fragment & (f1 > matches / (length + wanted))
        candidates = np.flatnonzero(is_open)
        for index in candidates[np.lexsort((-f1[candidates], is_fragment[candidates]))].tolist():
            is_open[index] = False
            if allows(sentences[index]):
                chosen.append(index)
                matches, length = matches + gains[index], length + terms.lengths[index]
                worth *= again ** np.bincount(terms.term, terms.sentence == index)[terms.term]
                is_open &= [sentence != sentences[index] for sentence in sentences]
                break
    return sorted(chosen)


def expected_matches(row: Mapping[str, Any], indexes: Sequence[int], sets: np.ndarray) -> np.ndarray:
    """How much of a justification each set of these sentences should match, with repeated wording discounted.

    `sets` has a row for each set and a column for each of `indexes`: the sentence's weight, or 0 if it is not in.
    """
    terms = find_terms(row["sentences"])
    worth_of_use, again = _worth(terms, row)
    column = np.full(len(terms.lengths), -1)
    column[list(indexes)] = range(len(indexes))
    wanted = column[terms.sentence] >= 0
    worth, uses = np.zeros((2, len(indexes), len(terms.codes)))
    places = column[terms.sentence[wanted]], terms.term[wanted]
    np.add.at(worth, places, worth_of_use[wanted])
    np.add.at(uses, places, 1)
    shared = (uses > 0).sum(axis=0) > 1
    # n uses of a term are worth 1 + again + again² + …, which is in proportion to 1 - againⁿ.
    members, again, uses = sets > 0, again[shared], uses[:, shared]
    kept = (1 - again ** (members @ uses)) / (members @ (1 - again**uses)).clip(min=1e-9)
    return sets @ worth[:, ~shared].sum(axis=1) + (sets @ worth[:, shared] * kept).sum(axis=1)


def _worth(terms: Terms, row: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The expected matches of each use of a term; and for each term, the share of that which another use would have."""
    chances = _chances(terms, row)
    again = chances * REPEAT_DISCOUNT
    worth = (terms.weights * chances)[terms.term] * again[terms.term] ** terms.earlier
    # The chances only share out each sentence's expected matches among its terms.
    expected = np.asarray(row["score"]) * (terms.lengths + EXTRA_WORDS)
    return worth * expected[terms.sentence] / np.bincount(terms.sentence, worth)[terms.sentence], again


def _chances(terms: Terms, row: Mapping[str, Any]) -> np.ndarray:
    """Roughly how likely the justification is to have each term: every use in the report is another chance."""
    is_stop_word = terms.is_one_of(get_language(row["language"]).stop_words)
    each_use = np.select([terms.is_pair, is_stop_word], [PAIR_CHANCE, STOP_WORD_CHANCE], WORD_CHANCE)
    uses = np.bincount(terms.term) * np.where(terms.count_in(row["claim"]), CLAIM_USES, 1)
    return 1 - (1 - each_use) ** uses
