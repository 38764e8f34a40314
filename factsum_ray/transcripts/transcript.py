"""A transcript or article as the models see it, whatever file it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MAX_CHARACTERS = 20_000_000  # in a file, with its timings and tags
MAX_SENTENCES = 50_000  # some fifty hours of speech


class Sentence(NamedTuple):
    line: int  # a numbered file's own number; else the sentence's place, from 1
    speaker: str  # empty if unknown
    text: str
    label: int | None = None  # 1 if it was worth checking
    start: str = ""  # HH:MM:SS, where the file has timings


@dataclass(frozen=True)
class Transcript:
    file: str
    sentences: list[Sentence]
    row: int | None = None  # these two are for an article of a corpus
    id: str | None = None
    columns: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)  # the input's own columns, by line

    @property
    def texts(self) -> list[str]:
        return [sentence.text for sentence in self.sentences]

    @property
    def labels(self) -> list[bool]:
        return [bool(sentence.label) for sentence in self.sentences]


class Ranking(NamedTuple):
    scores: list[float]  # for each sentence, from 0 to 1
    order: list[int]  # the sentences' places, best first
    reasons: list[list[str]]  # for the first few of `order`


@dataclass(frozen=True)
class Refusal:
    """A file, or a row of a corpus, that is not ranked."""

    file: str
    reason: str
    row: int | None = None

    def __str__(self) -> str:
        return f"{place_of(self.file, self.row)}: {self.reason}"


class Unreadable(Exception):
    """Carries the reason for a refusal, and perhaps its row."""


def place_of(file: str, row: int | None) -> str:
    return f"{file}, row {row}" if row else file


def census(transcripts: Sequence[Transcript]) -> dict[str, int]:
    labels = [label for transcript in transcripts for label in transcript.labels]
    return {"transcripts": len(transcripts), "sentences": len(labels), "positives": sum(labels)}
