"""SRT and WebVTT captions into sentences, which may span cues."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from factsum_ray.corpus.cleaning import tidy
from factsum_ray.transcripts.transcript import Sentence, Unreadable
from factsum_ray.transcripts.turns import Line, sentences_of

ROLLING_SHARE = 0.4  # of cues that repeat the end of the one before
ROLLING_LINES = 4  # on the screen at once

_OPENING = re.compile(r"\s*(?:WEBVTT|\d+\s+\d+:\d+:\d+[,.]\d+ *-->)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_TAG = re.compile(r"</?[a-zA-Z\d][^<>]*+>|\{\\[^{}]*+\}")
_DASH = re.compile(r"[-–](?: |(?=[A-Z\[(]))")  # opens each speaker's line
_NOT_SPOKEN = ("WEBVTT", "NOTE", "STYLE", "REGION")


def is_captions(text: str) -> bool:
    return bool(_OPENING.match(text))


def caption_sentences(text: str) -> list[Sentence]:
    cues = [lines for caption in _captions(text) if (lines := list(_lines(caption)))]
    repeated = [_repeated_words(before, cue) for before, cue in pairwise([[], *cues])]
    # Repeats are dropped only from rolling captions. In others, a repeated line was said twice.
    if sum(map(bool, repeated)) > max(1, ROLLING_SHARE * len(cues)):
        cues = [list(_without(count, cue)) for count, cue in zip(repeated, cues, strict=True)]
    return sentences_of(line for cue in cues for line in cue)


def _captions(text: str) -> list[webvtt.Caption]:
    """The cues. Text that the library would skip in silence is an error."""
    # A line of spaces separates cues, except right under a timing, where rolling captions have one.
    lines = pairwise(["", *text.strip().splitlines()])
    text = "\n".join(line if "-->" in before else line.rstrip() for before, line in lines)
    if not text:
        return []
    is_vtt = text.startswith("WEBVTT")
    try:
        captions = webvtt.from_buffer(io.StringIO(text), format="vtt" if is_vtt else "srt").captions
    except (MalformedCaptionError, MalformedFileError) as error:
        raise Unreadable(f"not SRT or WebVTT captions: {error}") from None
    blocks = [block.strip() for block in text.split("\n\n")]
    spoken = [block for block in blocks if block and not block.startswith(_NOT_SPOKEN)]
    if is_vtt and (stray := next((block for block in spoken if "-->" not in block), None)):
        raise Unreadable(f"text outside any cue: {stray[:60]!r}", text.count("\n", 0, text.index(stray)) + 1)
    if (timings := sum("-->" in line for block in spoken for line in block.split("\n"))) > len(captions):
        raise Unreadable(f"{timings - len(captions)} of its {timings} cues have a timing that cannot be read")
    return captions


def _lines(caption: webvtt.Caption) -> Iterator[Line]:
    start = caption.start.partition(".")[0]
    for marked in caption.lines:
        parts = [None, *_VOICE.split(marked)]
        for voice, part in zip(parts[::2], parts[1::2], strict=True):
            text = tidy(html.unescape(_TAG.sub("", part or ""))).replace("\n", " ")
            speaker = None if voice is None else tidy(html.unescape(voice))
            if dash := _DASH.match(text):
                text, speaker = text[dash.end() :], speaker or ""
            if text:
                yield Line(text, speaker, start, runs_on=True)


def _repeated_words(before: Sequence[Line], cue: Sequence[Line]) -> int:
    """How many of a cue's first words are the last lines of the cue before."""
    words = [word for line in cue for word in line.text.split()]
    tails = accumulate((line.text.split() for line in before[: -ROLLING_LINES - 1 : -1]), lambda end, line: line + end)
    return max((len(tail) for tail in tails if words[: len(tail)] == tail), default=0)


def _without(count: int, cue: Sequence[Line]) -> Iterator[Line]:
    for line in cue:
        words = line.text.split()
        if count <= 0:
            yield line
        elif count < len(words):
            yield line._replace(text=" ".join(words[count:]), speaker=None)
        count -= len(words)
