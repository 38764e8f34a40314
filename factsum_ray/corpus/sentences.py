"""Text into sentences: sentencex, corrected where fact-checks trip it."""

import re
from collections.abc import Iterator, Sequence

from sentencex import segment

from factsum_ray.corpus.languages import Language, get_language

# sentencex keeps a quotation, a bracket or a list item whole. Past this many characters we cut inside it.
_LONG = 400
_WINDOW = 10_000  # characters: sentencex is quadratic on some runs of punctuation
_PAIRED_MARKS = re.compile(r"[\"“”„«»‘’'()\[\]•*]|^\W+")
_OPENERS = "\"“„«‘'(["
_CLOSERS = "\"“”»’')]"
# sentencex finds "data.Další", but not a one-letter word after the missing space.
_GLUED_LETTER = re.compile(r"\.(?<=[^\W\d_A-Z]{2}\.)(?=[A-Z] )")
_HAS_LETTER = re.compile(r"[^\W\d_]")


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences in order, stripped. A line break always ends one, and nothing but white space is lost."""
    known = get_language(language)
    sentences: list[str] = []
    for line in _GLUED_LETTER.sub(".\n", text).splitlines():
        if line := line.strip():
            sentences += _split_line(line, known)
    return sentences


def is_finished(sentence: str) -> bool:
    """Whether it ends in a full stop or the like, closing marks aside."""
    return sentence.rstrip(_CLOSERS + " ").endswith((".", "!", "?", "…"))


def paragraph_starts(text: str, sentences: Sequence[str]) -> list[bool]:
    """For each of the text's sentences, whether it opens a paragraph."""
    starts, end = [], 0
    for sentence in sentences:
        start = max(end, text.find(sentence, end))
        starts.append(not end or "\n" in text[end:start])
        end = start + len(sentence)
    return starts


def _split_line(line: str, language: Language) -> Iterator[str]:
    pieces = _segment(line, language)
    if len(line) > _LONG:
        pieces = [part for piece in pieces for part in _split_long(piece, language)]
    start = end = 0
    for index, piece in enumerate(pieces[:-1]):
        end += len(piece)
        if _is_boundary(piece, pieces[index + 1], language):
            yield line[start:end].strip()
            start = end
    yield line[start:].strip()


def _split_long(piece: str, language: Language) -> list[str]:
    if len(piece) <= _LONG:
        return [piece]
    masked = _PAIRED_MARKS.sub(lambda marks: " " * len(marks[0]), piece)
    parts, start, end = [], 0, 0
    for part in _segment(masked, language)[:-1]:
        end += len(part)
        unopened = piece[start:end].rstrip(_OPENERS)  # an opening mark belongs to the next sentence
        cut = start + len(unopened) if unopened[-1:].isspace() else end
        parts.append(piece[start:cut])
        start = cut
    return [*parts, piece[start:]]


def _segment(text: str, language: Language) -> list[str]:
    """sentencex's pieces, which add up to the text."""
    pieces: list[str] = []
    start = 0
    while start < len(text):
        window = text[start : start + _WINDOW]
        found = segment(language.code, window)
        if sum(map(len, found)) != len(window):  # it drops some white space
            found = _slices(window, found)
        start += len(window)
        if start < len(text) and len(found) > 1:
            start -= len(found.pop())  # the window may have ended inside this one
        pieces += found
    return pieces


def _slices(text: str, pieces: list[str]) -> list[str]:
    """The text cut where these pieces of it start, so that the parts add up to all of it."""
    starts, position = [], 0
    for piece in filter(None, map(str.strip, pieces)):
        if (found := text.find(piece, position)) >= 0:
            starts.append(found)
            position = found + len(piece)
    return [text[start:end] for start, end in zip([0, *starts[1:]], [*starts[1:], len(text)], strict=True)]


def _is_boundary(before: str, after: str, language: Language) -> bool:
    if after[:1].islower() and not after[1:2].isupper():  # "iPhone" may open a sentence
        return False
    if not (_HAS_LETTER.search(before) and any(map(str.isalnum, after))):  # a list's number, a stray bracket
        return False
    if before.rstrip().endswith(".") and language.continuation.match(after):
        return False
    if not before[-1].isspace():
        # "D-N.Y." and "then-U.S." go on, but sentences that run together do not.
        return not (before.rstrip(_CLOSERS)[-2:-1].isupper() and after[1:2] in {".", ""})
    last = before.rsplit(None, 1)[-1]
    if not last.endswith("."):
        return True
    stem = last[:-1].rpartition("-")[2].lstrip(_OPENERS)
    if stem.lower() in language.abbreviations and (len(stem) < 2 or not stem.isupper()):
        return False
    return not last.endswith("-U.S.")
