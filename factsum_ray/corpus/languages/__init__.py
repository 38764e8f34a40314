"""What differs by language. Each module here is one language, named by its code, and defines `LANGUAGE`."""

import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from factsum_ray.errors import FactsumError

_SAMPLE_CHARACTERS = 600
_LEAST_COMMON_WORDS = 4
_LEAST_LEAD = 3


@dataclass(frozen=True, eq=False)
class Language:
    code: str  # ISO 639-1, as sentencex and simplemma know it
    name: str
    letters: str  # beyond ASCII: a tokenizer must be able to spell them
    stop_words: frozenset[str]  # never a negation
    metrics: tuple[str, ...]
    embedder: str
    aliases: frozenset[str]  # what else a `language` column may call it
    abbreviations: frozenset[str]  # in lower case, without the last full stop; no sentence ends in one
    continuation: re.Pattern[str]  # starts a piece that, after a full stop, is still the same sentence
    negative_prefix: str  # negates a verb, as the Czech "ne" does; empty where a separate word does it


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@cache
def languages() -> Mapping[str, Language]:
    return {
        module.name: import_module(f"{__name__}.{module.name}").LANGUAGE for module in pkgutil.iter_modules(__path__)
    }


def get_language(code: str) -> Language:
    """The language of this code. Its name, or a locale such as `cs-CZ`, also serves."""
    if code in languages():
        return languages()[code]
    spelling = re.split("[-_]", code.strip().lower())[0]
    for language in languages().values():
        if spelling in {language.code, language.name.lower()} | language.aliases:
            return language
    raise FactsumError(f"unknown language '{code}': the known ones are {', '.join(languages())}")


def detect_language(text: str) -> str | None:
    """The code of the known language that the text is clearly in, by its commonest words; else None."""
    middle = len(text) // 2  # an opening quotation alone must not decide
    sample = f"{text[: min(middle, _SAMPLE_CHARACTERS)]} {text[middle : middle + _SAMPLE_CHARACTERS]}".lower().split()
    counts = sorted((sum(map(own.__contains__, sample)), code) for code, own in _telling_words().items())
    best, code = counts.pop()
    return code if best >= max(_LEAST_COMMON_WORDS, _LEAST_LEAD * counts[-1][0] if counts else 0) else None


@cache
def _telling_words() -> dict[str, frozenset[str]]:
    """Each language's stop words, less those that it shares with another ("a", "to", "on")."""
    return {
        code: language.stop_words.difference(*(other.stop_words for other in languages().values() if other != language))
        for code, language in languages().items()
    }
