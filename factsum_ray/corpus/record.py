"""One fact-check or article as every step sees it, and the note left for a row that cannot become one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

import pyarrow as pa

SPLITS = ("train", "validation", "test", "oodtest", "unlabelled")

MAX_CHARACTERS = 1_000_000  # in all of a row's fields: some 160,000 words
MAX_SENTENCES = 5_000  # in a report: LOF compares each with every other
MAX_STORED_CHARACTERS = 16_000_000  # in a line of a file, with its escapes and the columns that are not read
MAX_UNPACKED_BYTES = 1 << 30  # of a compressed file that has to be held in memory

# Why a row is set aside.
BROKEN_ROW = "broken row"
NO_REPORT = "missing or empty report"
TOO_LONG = "too many characters"
TOO_MANY_SENTENCES = "too many sentences"
OTHER_LANGUAGE = "another language"
REPEATED_ID = "repeated id"
UNKNOWN_SHEET = "sheet without a known header"


class Record(TypedDict):
    """An absent value is the empty string; only `report` must have text."""

    id: str
    claim: str
    report: str  # paragraphs are separated by line breaks
    justification: str
    verdict: str
    speaker: str
    date: str
    url: str
    language: str
    origin: str  # "editor" for a reviewed draft, which never enters validation or test
    split: str


class RecordWithColumns(Record):
    columns: str  # the input's own columns, packed by `input_columns.pack_columns`


RECORD_SCHEMA = pa.schema([(field, pa.string()) for field in Record.__annotations__])
ROW_SCHEMA = RECORD_SCHEMA.append(pa.field("columns", pa.string()))


def is_reviewed(record: Mapping[str, Any]) -> bool:
    """Whether an editor wrote or accepted the justification. Such a record wins over others with its id."""
    return bool(record["justification"]) and record["origin"].lower() == "editor"


class Repeats:
    """Of the records with one id, the first that an editor reviewed stays, or else the first of all."""

    def __init__(self, reviewed_ids: set[Any]) -> None:
        self.reviewed_ids, self.seen = reviewed_ids, set[Any]()

    def is_repeat(self, identifier: Any, reviewed: bool) -> bool:
        """Whether this record is dropped. Ask once for each record, in order."""
        if identifier in self.seen or (identifier in self.reviewed_ids and not reviewed):
            return True
        self.seen.add(identifier)
        return False


@dataclass(frozen=True)
class SetAside:
    """A row that is left out, with its place and why."""

    file: str
    row: int  # the line or row number that an editor shows, from 1
    reason: str  # one of a few fixed phrases, so that they can be counted
    detail: str = ""
    id: str = ""

    def __str__(self) -> str:
        place = f"{self.file}, row {self.row}" + (f" (id {self.id})" if self.id else "")
        return ": ".join(filter(None, [place, self.reason, self.detail]))
