"""What differs by language. Each module here is one language, named by its code, and defines `LANGUAGE`."""

import pkgutil
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import filterfalse

from factsum_ray.errors import FactsumError

_SAMPLE_CHARACTERS = 600
_LEAST_COMMON_WORDS = 3
_LEAST_LEAD = 3

CLAIMANT = "¤"  # stands for the claimant's name in what `Voices` reads
_CAPITAL = "[A-ZÀ-ÞĆČĎĚĽŇŘŠŤŮŽ]"
NAME = rf"{_CAPITAL}[\w-]{{0,40}}(?:['’]{_CAPITAL}\w+)?"
FULL_NAME = rf"{NAME}(?: {_CAPITAL}\.| de| van| von)? {NAME}"


@dataclass(frozen=True, eq=False)
class Phrases:
    """How fact-checkers put things. Cleaning and the guard read the same patterns, so they cannot disagree.

    The first four see a sentence as written; the rest see it in lower case, with straight apostrophes.
    """

    label: re.Pattern[str]  # a rating's name, told from the plain word by its capitals
    note: re.Pattern[str]  # opens an editor's note or a correction
    # A whole rating sentence, whose group `reason` can stand alone, after the optional groups `verb` and `clitics`.
    reasons: tuple[re.Pattern[str], ...]
    veracity_word: re.Pattern[str]  # the thesis drops each sentence that has one
    rating: re.Pattern[str]  # gives a rating or defines one
    boilerplate: re.Pattern[str]
    # Each calls something right (group `right`) or wrong (`wrong`). Optional groups: `claim` when that is the claim
    # itself, `negation`, and `part` when the words limit it ("right that...", "technically").
    judgements: tuple[re.Pattern[str], ...]
    unasserted: re.Pattern[str]  # before a judgement, makes it a condition, a doubt or someone else's
    concession: re.Pattern[str]  # before a judgement, limits it to a part
    negation: re.Pattern[str]
    contrast: re.Pattern[str]  # "but"
    doubt: re.Pattern[str]  # any other word that challenges a claim
    attribution: re.Pattern[str]
    speech: re.Pattern[str]  # follows the name of someone who speaks


@dataclass(frozen=True, eq=False)
class Voices:
    """Who speaks in a sentence. These see it with its quotations emptied, and `CLAIMANT` for the claimant's name."""

    speech: re.Pattern[str]  # anyone's words are reported
    speaker: re.Pattern[str]  # its one matching group is the surname or the pronoun of who speaks
    claimant: re.Pattern[str]  # the claimant, their staff or the post that made the claim speaks
    staff: re.Pattern[str]  # its one matching group is the full name of someone who speaks for the claimant
    pronouns: frozenset[str]  # those of one person
    opening_pronoun: re.Pattern[str]  # a surname can replace it, with ’s if the group `possessive` matches
    admission: re.Pattern[str]  # they own to an error, or the report goes on to answer them
    role: re.Pattern[str]  # follows a full name; its group says who that is
    title: re.Pattern[str]  # ends where a full name starts, and says who that is


@dataclass(frozen=True, eq=False)
class Prose:
    """What ties a sentence to its place in a report, and what it does there. These see a sentence as written."""

    connective: re.Pattern[str]  # can be left out when the sentence before is, except for its group `kept`
    aside: re.Pattern[str]  # can always be left out: a link's label, a quotation's credit
    back_reference: re.Pattern[str]  # needs the sentence before
    definite: re.Pattern[str]  # its group is a noun that needs an earlier mention: "the study"
    narration: re.Pattern[str]  # about the checking, the page or the reader, not about the facts
    other_claim: re.Pattern[str]
    partisan: re.Pattern[str]  # reports what one side holds
    conclusion: re.Pattern[str]  # sums up
    conclusion_heading: re.Pattern[str]
    refutation: re.Pattern[str]  # says that something is false, unfounded or misleading
    confirmation: re.Pattern[str]
    claim_noun: re.Pattern[str]  # names the claim: "the statement", "the post"


@dataclass(frozen=True, eq=False)
class Templates:
    """Claim lines, which take `speaker` and `claim`."""

    quoted: str  # for a claim that is one quotation
    reported: str  # for a claim that can follow "that"; empty if none can
    verbatim: str  # for any other claim


@dataclass(frozen=True, eq=False)
class ClaimLines:
    """How a draft says who claimed what."""

    attributed: Templates
    unattributed: Templates
    says: re.Pattern[str] | None = None  # a publisher's opening, such as "Says", that is no part of the claim
    speakers: tuple[tuple[re.Pattern[str], str], ...] = ()  # substitutions that fit a speaker for a sentence
    # For claims in a publisher's house style: a pattern with the group `claim`, and a template that takes its groups.
    styles: tuple[tuple[re.Pattern[str], str], ...] = ()
    first_person: re.Pattern[str] | None = None  # a claim with this outside its quotations cannot follow "that"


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
    dangling: frozenset[str]  # words that no finished sentence ends in
    months: tuple[str, ...]  # as dates spell them
    decimal_mark: str
    numbers: Mapping[str, int]  # number words, by their lemmas
    name_stem: Callable[[str], str]  # what all forms of a name, in lower case, have in common
    verdicts: Mapping[str, str]  # publishers' labels, as lower-case words, on the scale of `corpus.verdicts`
    phrases: Phrases
    voices: Voices
    prose: Prose
    claim_lines: ClaimLines
    reason_words: int  # how long a draft's reasons are for a report of usual length


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def any_of(alternatives: str) -> str:
    """A pattern for any of these, which are separated by white space. An underscore stands for a space."""
    return "(?:" + "|".join(alternatives.split()).replace("_", " ") + ")"


def either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def whole_words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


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


def metrics_for(codes: Collection[str]) -> tuple[str, ...]:
    """The metrics of the one language; for a mixture, the one that keeps every letter."""
    return get_language(*codes).metrics if len(codes) == 1 else ("rouge-raw",)


def detect_language(text: str) -> str | None:
    """The code of the known language that the text is clearly in, by its commonest words and letters; else None."""
    middle = len(text) // 2  # an opening quotation alone must not decide
    sample = f"{text[: min(middle, _SAMPLE_CHARACTERS)]}{text[middle : middle + _SAMPLE_CHARACTERS]}".split()
    # A name keeps its letters in any language.
    accented = list(filter(str.islower, filterfalse(str.isascii, sample)))
    counts = sorted(
        (sum(map(common.__contains__, sample)) + _count_with(letters, accented), code)
        for code, (common, letters) in _telling_signs().items()
    )
    (second, _), (best, code) = counts[-2:]
    return code if best >= max(_LEAST_COMMON_WORDS, _LEAST_LEAD * second) else None


def _count_with(letters: frozenset[str], words: list[str]) -> int:
    """How many of the words have one of these letters."""
    return len(words) - sum(map(letters.isdisjoint, words)) if letters else 0


@cache
def _telling_signs() -> dict[str, tuple[frozenset[str], frozenset[str]]]:
    """Each language's stop words and letters, less those that it shares with another ("a", "to", "on")."""
    signs = {}
    for code, language in languages().items():
        others = [other for other in languages().values() if other is not language]
        common = language.stop_words.difference(*(other.stop_words for other in others))
        letters = frozenset(language.letters).difference(*(other.letters for other in others))
        signs[code] = common | {word.capitalize() for word in common if len(word) > 1}, letters
    return signs
