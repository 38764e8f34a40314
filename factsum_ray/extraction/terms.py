"""A text's terms: its words and pairs of neighbouring words, as 32-bit hashes. A pair's hash is odd, a word's even."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import numpy as np

from factsum_ray.corpus.words import words

PAIR_WEIGHT = 0.6  # of a matched pair; a matched word has the rest of 1
STEM_LETTERS = 6  # a stemmer for any language with endings


class Terms(NamedTuple):
    """The distinct terms of some sentences, and each use of one."""

    codes: np.ndarray  # sorted
    term: np.ndarray  # for each use, an index into `codes`
    sentence: np.ndarray  # for each use, its sentence
    earlier: np.ndarray  # for each use, how often its sentence has used the term before
    lengths: np.ndarray  # words in each sentence

    @property
    def is_pair(self) -> np.ndarray:
        return (self.codes & 1).astype(bool)

    @property
    def weights(self) -> np.ndarray:
        return np.where(self.is_pair, PAIR_WEIGHT, 1 - PAIR_WEIGHT)

    def sum_by_term(self, of_sentence: np.ndarray) -> np.ndarray:
        return np.bincount(self.term, of_sentence[self.sentence], len(self.codes))

    def max_by_term(self, of_sentence: np.ndarray) -> np.ndarray:
        highest = np.full(len(self.codes), -np.inf, of_sentence.dtype)
        np.maximum.at(highest, self.term, of_sentence[self.sentence])
        return highest

    def sum_by_sentence(self, of_term: np.ndarray) -> np.ndarray:
        return np.bincount(self.sentence, of_term[self.term], len(self.lengths))

    def matches(self, counts: np.ndarray) -> np.ndarray:
        """Each sentence's weighted uses that a text with these counts of the terms matches, clipped as in ROUGE."""
        return np.bincount(
            self.sentence, self.weights[self.term] * (self.earlier < counts[self.term]), len(self.lengths)
        )

    def count_in(self, text: str) -> np.ndarray:
        """How often another text uses each term."""
        return self._count(_uses([text])[0])

    def is_one_of(self, vocabulary: frozenset[str]) -> np.ndarray:
        return self._count(_word_codes(vocabulary)) > 0

    def _count(self, codes: np.ndarray) -> np.ndarray:
        places = look_up(self.codes, codes)
        return np.bincount(places[places >= 0], minlength=len(self.codes))


def find_terms(sentences: Sequence[str]) -> Terms:
    uses, sentence, lengths = _uses(sentences)
    keys = np.sort(uses.astype(np.uint64) << 32 | sentence.astype(np.uint64))
    codes, term = np.unique((keys >> 32).astype(np.uint32), return_inverse=True)
    earlier = np.arange(len(keys)) - np.searchsorted(keys, keys)
    return Terms(codes, term.astype(np.int32), keys.astype(np.int32), earlier.astype(np.int32), lengths)


def look_up(sorted_codes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Where each code is among the sorted ones, or -1."""
    if not len(sorted_codes):
        return np.full(len(codes), -1)
    places = np.searchsorted(sorted_codes[:-1], codes)
    return np.where(sorted_codes[places] == codes, places, -1)


@lru_cache(maxsize=16)
def _word_codes(vocabulary: frozenset[str]) -> np.ndarray:
    return np.fromiter(map(_word_code, vocabulary), np.uint32)


@lru_cache(maxsize=1 << 17)
def _word_code(word: str) -> int:
    stem = word[:STEM_LETTERS].removesuffix("s") if len(word) > 3 else word
    return crc32(stem.encode()) & ~1


def _uses(sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    split = list(map(words, sentences))
    lengths = np.fromiter(map(len, split), int)
    singles = np.fromiter(map(_word_code, chain.from_iterable(split)), np.uint32)
    sentence = np.repeat(np.arange(len(split), dtype=np.int32), lengths)
    together = sentence[1:] == sentence[:-1]
    pairs = (singles[:-1] * np.uint32(2654435761) + singles[1:]) | 1
    return np.concatenate([singles, pairs[together]]), np.concatenate([sentence, sentence[1:][together]]), lengths
