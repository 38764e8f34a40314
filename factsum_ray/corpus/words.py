"""Words and their dictionary forms."""

import re
from functools import lru_cache

from factsum_ray.corpus.languages import get_language

_WORD = re.compile(r"[^\W_]+")
_CONTRACTED_NOT = re.compile(r"\b[a-z]{1,6}n['’]t\b", re.IGNORECASE)


def words(text: str) -> list[str]:
    """The runs of letters and digits, in lower case."""
    return _WORD.findall(text.lower())


def lemmas(text: str, language: str) -> list[str]:
    """The dictionary forms of the words, without stop words. Negations stay."""
    return [found for word in words(_CONTRACTED_NOT.sub("not", text)) if (found := lemma(word, language))]


@lru_cache(maxsize=1 << 18)
def lemma(word: str, language: str) -> str:
    """The dictionary form of a lower-case word; empty for a stop word."""
    import simplemma  # slow to import

    known = get_language(language)
    if word in known.stop_words:
        return ""
    form = simplemma.lemmatize(word, lang=known.code).lower()
    if form not in known.stop_words:
        return form
    # The dictionary takes "není" to "být", which would turn a denial into a stop word.
    return word if known.negative_prefix and word.startswith(known.negative_prefix) else ""


@lru_cache(maxsize=1 << 14)
def is_common_word(word: str, language: str) -> bool:
    """Whether the dictionary has this word as something other than a name."""
    import simplemma

    lower = word.lower()
    return simplemma.is_known(lower, lang=language) and simplemma.lemmatize(lower, lang=language).islower()
