"""Running text into speakers' turns, and those into sentences."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from factsum_ray.corpus.cleaning import tidy
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.corpus.words import is_common_word
from factsum_ray.transcripts.transcript import Sentence

LONGEST_SENTENCE, PIECE = 120, 25  # words: speech recognisers often write no punctuation
WRAPPED_SHARE = 0.25  # of lines that stop in mid-sentence
OPENING_LINES = 3

_TIME = r"[\[(]?(\d{1,2}:\d\d(?::\d\d)?)(?:[.,]\d{1,3})?[\])]?"
_WORD = r"[^\W\d_a-z][\w.'’-]{0,30}"
_NAME = rf"{_WORD}(?: (?:{_WORD}|\d{{1,2}}|de|del|la|van|von|of|the|and)){{0,5}}"
_ROLE = r"(?: ?\([^()]{1,60}\)| ?\[[^\[\]]{1,60}\])?(?:, [A-Z][A-Z .,'’&()-]{1,60})?"
_PREFIX = re.compile(rf"\**({_NAME})(?: {_TIME})?{_ROLE}\** ?:(?!\d|//)\** ?(?:\((\d{{1,2}}:\d\d(?::\d\d)?)\) ?)?")
_OPENING_TIME = re.compile(rf"(?=[\[(]|\d+:\d\d:|\d+:\d\d$){_TIME}(?: |$)")
_INNER_TURN = re.compile(r" (?=>>)|(?<=[.?!)\]…]) (?=[A-Z][A-Z'’-]{1,30}: )")
_DIRECTION = re.compile(r"\([^()]{1,60}\)|\[[^\[\]]{1,60}\]")  # such as (APPLAUSE)
_FINISHED = re.compile(r"[.?!…:)\]][\"”’']?$")


class Line(NamedTuple):
    text: str
    speaker: str | None = None  # None if the last speaker goes on; empty for a new one who is not named
    start: str = ""
    runs_on: bool = False  # its sentence may have begun on the line before


def plain_sentences(text: str, is_article: bool = False) -> list[Sentence]:
    """The text's sentences. A line break ends one, unless the text is wrapped or the next line plainly continues it."""
    texts = [tidy(line) for line in text.splitlines()]
    pairs = list(pairwise(["", *texts]))
    broken = [bool(before) and not _FINISHED.search(before[-2:]) and line[:1].islower() for before, line in pairs]
    is_wrapped = sum(broken) > WRAPPED_SHARE * sum(map(bool, texts))
    lines = [
        Line(line, runs_on=goes_on or (is_wrapped and bool(before)))
        for (before, line), goes_on in zip(pairs, broken, strict=True)
        if line
    ]
    # An article that quotes an exchange goes on in its author's voice.
    is_dialogue = not is_article or sum(bool(_PREFIX.match(line.text)) for line in lines) > len(lines) / 2
    return sentences_of(lines, is_dialogue)


def sentences_of(lines: Iterable[Line], is_dialogue: bool = True) -> list[Sentence]:
    if is_dialogue:
        lines = _with_speakers([part for line in lines for part in _parts(line)])
    sentences: list[Sentence] = []
    for speaker, passage in _passages(lines):
        text = " ".join(line.text for line in passage)
        ends = list(accumulate(len(line.text) + 1 for line in passage))
        position = 0
        for sentence in _split(text):
            position = text.index(sentence, position)
            start = passage[bisect_right(ends, position)].start
            sentences.append(Sentence(len(sentences) + 1, speaker, sentence, start=start))
            position += len(sentence)
    return sentences


def clock(time: str) -> str:
    """1:02 as 00:01:02."""
    return ":".join(part.zfill(2) for part in ["0", *time.split(":")][-3:])


def _parts(line: Line) -> Iterator[Line]:
    """The line without its timing, cut where another speaker comes in."""
    if timed := _OPENING_TIME.match(line.text):
        line = line._replace(text=line.text[timed.end() :], start=clock(timed[1]))
    for place, text in enumerate(_INNER_TURN.split(line.text)):
        speaker = None if place else line.speaker
        if text.startswith(">>"):  # captioners' mark for a new speaker
            text, speaker = text.lstrip("> "), speaker or ""
        yield line._replace(text=text, speaker=speaker)


def _with_speakers(lines: Sequence[Line]) -> Iterator[Line]:
    prefixes = [_PREFIX.match(line.text) for line in lines]
    speakers = _speakers([prefix and prefix[1] for prefix in prefixes])
    for line, prefix in zip(lines, prefixes, strict=True):
        if prefix and (line.speaker == "" or prefix[1] in speakers):
            time = prefix[2] or prefix[3]
            line = Line(line.text[prefix.end() :], prefix[1], clock(time) if time else line.start)
        yield line


def _speakers(openers: Sequence[str | None]) -> set[str]:
    """Which of the words that open lines before a colon are speakers. "Remember: ..." is none."""
    uses = Counter(filter(None, openers))
    names = [name for name in uses if not (_is_mixed_case(name) and is_common_word(name, "en"))]
    opens_with_one = any(openers[:OPENING_LINES]) and (names or len(uses) > 1)
    if not opens_with_one and not any(uses[name] > 1 for name in names):
        return set()
    in_capitals = sum(count for name, count in uses.items() if not _is_mixed_case(name)) > uses.total() / 2
    return {name for name, count in uses.items() if count > 1 or not (in_capitals and _is_mixed_case(name))}


def _is_mixed_case(name: str) -> bool:
    return sum(map(str.islower, name)) > sum(map(str.isupper, name))  # McCAIN is not


def _passages(lines: Iterable[Line]) -> Iterator[tuple[str, list[Line]]]:
    """The runs of lines that a sentence may span, each with its speaker."""
    speaker, start = "", ""
    passage: list[Line] = []
    for line in lines:
        is_direction = bool(_DIRECTION.fullmatch(line.text))
        is_new_turn = line.speaker == "" or line.speaker not in (None, speaker)
        if passage and (is_direction or is_new_turn or not line.runs_on):
            yield speaker, passage
            passage = []
        speaker, start = speaker if line.speaker is None else line.speaker, line.start or start
        if is_direction:
            yield "", [line._replace(start=start)]
        elif line.text:
            passage.append(line._replace(start=start))
    if passage:
        yield speaker, passage


def _split(text: str) -> Iterator[str]:
    for sentence in split_sentences(text, "en"):
        words = sentence.split(" ")
        pieces = round(len(words) / PIECE) if len(words) > LONGEST_SENTENCE else 1
        for start, end in pairwise(len(words) * piece // pieces for piece in range(pieces + 1)):
            yield " ".join(words[start:end])
