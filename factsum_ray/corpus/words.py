"""Words and their dictionary forms."""

import re
from functools import lru_cache

from factsum_ray.corpus.languages import get_language

_WORD = re.compile(r"[^\W_]+")
_CONTRACTED_NOT = re.compile(r"n['’]t\b", re.IGNORECASE)


def words(text: str) -> list[str]:
    """The runs of letters and digits, in lower case."""
    return _WORD.findall(text.lower())


def lemmas(text: str, language: str) -> list[str]:
    """The dictionary forms of the words, without stop words. Negations stay."""
    return [lemma for word in words(_CONTRACTED_NOT.sub("n not", text)) if (lemma := _lemma(word, language))]


@lru_cache(maxsize=1 << 18)
def _lemma(word: str, language: str) -> str:
    """Empty for a stop word."""
    import simplemma  # slow to import

    known = get_language(language)
    if word in known.stop_words:
        return ""
    lemma = simplemma.lemmatize(word, lang=known.code).lower()
    if lemma not in known.stop_words:
        return lemma
    # The dictionary takes "není" to "být", which would turn a denial into a stop word.
    return word if known.negative_prefix and word.startswith(known.negative_prefix) else ""
