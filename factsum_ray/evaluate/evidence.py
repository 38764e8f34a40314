"""What a summary may draw on, and what it says beyond that."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from anyascii import anyascii

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.words import is_common_word, lemma, lemmas, words

_MOST_SENTENCES = 3
_LEAST_SUPPORT = 0.25  # the share of a sentence's weight that its best source must hold
_LEAST_GAIN = 0.15  # and the share that each further one must add

_LETTERS = re.compile(r"[^\W\d_]+")
_QUOTATION = re.compile(r'(?<![^\s(\[–—-])"([^\s"”][^"”]*)["”]|“([^“”"]+)[”"]|„([^„“”"]+)[“”"]')
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\[\]]*\]|\([^()]*\)")
_SPACED_NUMBER = re.compile(r"(?<=\d[.,]) (?=\d)")  # text from a PDF or a tokenizer has "3, 800"
_SPELLING = re.compile(r"\w+(?:[.,]\d+)*|[?%$€£]|(?<!\S)[-−](?=\d)")
_NUMBER_OR_WORD = {
    ".": re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+|[^\W\d_]+"),
    ",": re.compile(r"\d{1,3}(?:[ .]\d{3})+(?!\d)(?:,\d+)?|\d+(?:,\d+)?|[^\W\d_]+"),
}


class Source:
    """A report's sentences with its claim and speaker. Each index is built when first needed."""

    def __init__(self, sentences: Sequence[str], context: Sequence[str], language: str) -> None:
        self._sentences = sentences
        self._text = "\n".join([*context, *sentences])
        self._language = get_language(language)

    def copied_from(self, sentence: str) -> list[int]:
        """The places of the whole report sentences that this one consists of; empty if it has any other wording."""
        places, rest = [], _spelling(sentence)
        while rest:
            starts = [wording for wording in self._spellings if rest.startswith(wording)]
            if not starts:
                return []
            longest = max(starts, key=len)
            places.append(self._spellings[longest])
            rest = rest.removeprefix(longest)
        return places

    def supporting(self, sentence: str) -> list[int]:
        """Those of the closest sentences that hold enough of this one to show as its evidence."""
        cover = self._cover(sentence)
        if not cover or cover[0][1] < _LEAST_SUPPORT:
            return []
        return [place for place, gain in cover if gain >= _LEAST_GAIN]

    def closest(self, sentence: str) -> list[int]:
        """The few report sentences that between them hold most of this one's rarer words, best first."""
        return [place for place, _ in self._cover(sentence)]

    def share_found(self, sentence: str) -> float:
        """The share of the sentence's words that its closest report sentences hold."""
        closest, used = self.closest(sentence), set(lemmas(sentence, self._language.code))
        return sum(not self._places.get(word, set()).isdisjoint(closest) for word in used) / max(len(used), 1)

    def is_denied(self, sentence: str) -> bool:
        """Whether the sentence has a negation that none of its closest sentences has."""
        negation = self._language.phrases.negation.search
        closest = " ".join(self._sentences[place] for place in self.closest(sentence))
        return bool(negation(folded(sentence))) and not negation(folded(closest))

    def _cover(self, sentence: str) -> list[tuple[int, float]]:
        """Report sentences taken greedily, each with the share of this sentence's weight that it adds."""
        weights = {
            word: math.log(1 + len(self._sentences) / len(self._places.get(word, [0])))
            for word in lemmas(sentence, self._language.code)
        }
        total = sum(weights.values())
        chosen: list[tuple[int, float]] = []
        while len(chosen) < _MOST_SENTENCES:
            gains: dict[int, float] = defaultdict(float)
            for word, weight in weights.items():
                for index in self._places.get(word, ()):
                    gains[index] += weight
            if not gains:
                break
            best = max(gains, key=lambda index: (gains[index], -len(self._sentences[index]), -index))
            chosen.append((best, gains[best] / total))
            weights = {word: weight for word, weight in weights.items() if best not in self._places.get(word, ())}
        return chosen

    def unsupported_numbers(self, sentence: str) -> list[str]:
        # "One" is as often a pronoun, and "thousands" no figure. The bare 5 of "5 to 6 million" supports "5 million".
        return [
            spelling
            for spelling, value, bare in numbers(sentence, self._language.code)
            if self._numbers.isdisjoint((value, bare)) and not (spelling.isalpha() and not 1 < value < 100)
        ]

    def unsupported_quotations(self, text: str) -> list[str]:
        return [
            quotation
            for quotation in quotations(text)
            if any(
                part and f" {' '.join(part)} " not in self._wording for part in map(words, _OMISSION.split(quotation))
            )
            and f" {' '.join(words(quotation))} " not in self._wording
        ]

    def unknown_names(self, sentence: str) -> Iterator[tuple[str, bool]]:
        """Each name that the source lacks, and whether it is one of the source's with its accented letters lost."""
        for place, match in enumerate(_LETTERS.finditer(sentence)):
            word, lower = match[0], match[0].lower()
            if not word[0].isupper() or len(word) < 2 or word in self._words or lower in self._language.stop_words:
                continue
            stem = _name_stem(lower, self._language.code)
            if word in self._mangled and stem not in self._accented_stems:
                yield word, True
            elif stem not in self._stems and (not _opens(sentence, match, place) or self._is_name(sentence, match)):
                yield word, False

    def _is_name(self, sentence: str, word: re.Match[str]) -> bool:
        """For a word whose capital may be only that of its place."""
        following = folded(sentence[word.end() : word.end() + 20])
        acts_as_one = following.startswith("'s ") or self._language.phrases.speech.match(following)
        return bool(acts_as_one) or not is_common_word(word[0], self._language.code)

    @cached_property
    def _spellings(self) -> dict[str, int]:
        spelt = [(_spelling(sentence), place) for place, sentence in enumerate(self._sentences)]
        return {spelling: place for spelling, place in reversed(spelt) if spelling}

    @cached_property
    def _places(self) -> dict[str, set[int]]:
        places = defaultdict(set)
        for index, sentence in enumerate(self._sentences):
            for word in lemmas(sentence, self._language.code):
                places[word].add(index)
        return dict(places)

    @cached_property
    def _numbers(self) -> set[float]:
        texts = {self._text, _SPACED_NUMBER.sub("", self._text)}
        return {value for text in texts for _, value, _ in numbers(text, self._language.code)}

    @cached_property
    def _wording(self) -> str:
        return f" {' '.join(words(self._text))} "

    @cached_property
    def _words(self) -> set[str]:
        return set(_LETTERS.findall(self._text))

    @cached_property
    def _stems(self) -> set[str]:
        # Initials count, so that "U.S." supports "US".
        dotted = {letters.replace(".", "") for letters in re.findall(r"(?:[A-Z]\.){2,}", self._text)}
        return {_name_stem(word.lower(), self._language.code) for word in self._words | dotted}

    @cached_property
    def _accented(self) -> list[str]:
        return [word for word in self._words if not word.isascii() and word[0].isupper()]

    @cached_property
    def _accented_stems(self) -> set[str]:
        """Only where names inflect can a form differ from another by its accents alone (Fialova, Fialová)."""
        names = self._accented if self._language.letters else ()
        return {_name_stem(name.lower(), self._language.code) for name in names}

    @cached_property
    def _mangled(self) -> set[str]:
        forms = set()
        for name in self._accented:
            pieces = re.split(r"[^\x00-\x7f]", name)
            forms |= {anyascii(name), "".join(pieces), pieces[0]}
            forms |= {name.replace(letter, "") for letter in name if not letter.isascii()}
        return forms


def quotations(text: str) -> list[str]:
    """The text inside each pair of double quotation marks."""
    return [match[match.lastindex or 0] for match in _QUOTATION.finditer(text)]


def numbers(text: str, language: str) -> list[tuple[str, float, float]]:
    """Each number as written, with its value, and its value without a word such as "million"."""
    mark = get_language(language).decimal_mark
    found: list[tuple[str, float, float]] = []
    start = end = 0
    for token in _NUMBER_OR_WORD[mark].finditer(text):
        if (value := _value(token[0], language)) is None:
            continue
        if found and token[0].isalpha() and text[end : token.start()] in {"", " ", "-"}:
            spelling, earlier, _ = found[-1]
            if value >= 100 or (value < 10 and spelling.isalpha() and 20 <= earlier < 100):  # "twenty-five"
                end = token.end()
                total = round(earlier * value, 6) if value >= 100 else earlier + value
                found[-1] = (text[start:end], total, earlier if value >= 100 else total)
                continue
        start, end = token.span()
        found.append((token[0], value, value))
    return found


def _spelling(sentence: str) -> str:
    """The words, figures and signs that carry meaning, each followed by a space."""
    return "".join(f"{token} " for token in _SPELLING.findall(sentence.lower()))


@lru_cache(maxsize=1 << 16)
def _value(token: str, language: str) -> float | None:
    known = get_language(language)
    if token[-1].isdecimal():
        return float("".join(c if c.isdecimal() else "." * (c == known.decimal_mark) for c in token))
    return known.numbers.get(token.lower(), known.numbers.get(lemma(token.lower(), language)))


@lru_cache(maxsize=1 << 16)
def _name_stem(name: str, language: str) -> str:
    return get_language(language).name_stem(name)


def _opens(sentence: str, word: re.Match[str], place: int) -> bool:
    """Whether the word starts the sentence, a quotation or what follows a colon."""
    return place == 0 or sentence[max(0, word.start() - 3) : word.start()].rstrip()[-1:] in '"“„‘:.?!(–—'
