"""The reasons in a justification: what is left without the sentences that restate the claim."""

import re
from functools import lru_cache
from itertools import pairwise

from factsum_ray.corpus.sentences import split_sentences

_WORD = re.compile(r"\w+")


def reasons_of(text: str, claim: str, language: str) -> str:
    """The text without the sentences that restate the claim."""
    return " ".join(sentence for sentence in split_sentences(text, language) if not restates(sentence, claim))


def opens_with_claim(text: str, claim: str, language: str) -> bool:
    """Whether the first sentence restates the claim."""
    return any(restates(sentence, claim) for sentence in split_sentences(text, language)[:1])


def restates(sentence: str, claim: str) -> bool:
    """Whether the sentence has half of the claim's word pairs, or the claim has half of the sentence's."""
    pairs, claim_pairs = _pairs(sentence), _pairs(claim)
    shared = len(pairs & claim_pairs)
    return shared > 0 and 2 * shared >= min(len(pairs), len(claim_pairs))


@lru_cache(maxsize=256)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(_WORD.findall(text.lower())))
