"""Transcripts with a sentence a row: CheckThat!'s files, and tables that name their columns."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from factsum_ray.corpus.cleaning import tidy
from factsum_ray.corpus.columns import column_name
from factsum_ray.transcripts.transcript import MAX_SENTENCES, Sentence, Unreadable
from factsum_ray.transcripts.turns import Line, sentences_of

COLUMNS = {
    "line": ("line", "line_number", "line_no", "number"),
    "speaker": ("speaker",),
    "text": ("text", "sentence", "utterance"),
    "label": ("label", "checkworthy", "check_worthy", "check_worthiness"),
    "start": ("start", "time", "timestamp"),
}
NAMES = frozenset(name for names in COLUMNS.values() for name in names)
SNIFFED_LINES, SNIFFED_CHARACTERS = 50, 100_000

_NUMBER = re.compile(r' *"?\d{1,9}(?:\.0)?"? *')
_SENTENCE = re.compile(r" \w+[.?!]")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_LABELS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1, "": None}

Row = tuple[int, Mapping[str, Any]]


class Layout(NamedTuple):
    separator: str
    columns: list[str]
    first_row: int  # below any title and header


def is_transcript_table(columns: Collection[str]) -> bool:
    """A corpus has a `text` too, and may have a `speaker`, but has no `line` and says more about each row."""
    found = {field for field, names in COLUMNS.items() if any(name in columns for name in names)}
    return "text" in found and ("line" in found or ("speaker" in found and NAMES.issuperset(columns)))


def find_layout(text: str, separators: str, may_be_corpus: bool = False) -> Layout | None:
    """How a delimited transcript is laid out, from its opening. None for anything else, such as prose or a corpus."""
    top = list(islice(io.StringIO(text[:SNIFFED_CHARACTERS], newline=None), SNIFFED_LINES))
    for separator in separators:
        rows = [(number, line.rstrip().rstrip(separator).split(separator)) for number, line in enumerate(top, 1)]
        rows = [(number, cells) for number, cells in rows if any(cells)]
        numbered = [(number, cells) for number, cells in rows if len(cells) > 1 and _NUMBER.fullmatch(cells[0])]
        above = [(number, cells) for number, cells in rows if not numbered or number < numbered[0][0]]
        for number, cells in above:
            if is_transcript_table(columns := list(map(column_name, cells))):
                return Layout(separator, columns, number + 1)
        # A row of several cells above them is a header, unless it holds a sentence and its number is broken.
        wide = {number: any(map(_SENTENCE.search, cells)) for number, cells in above if len(cells) > 1}
        if numbered and len(numbered) >= len(rows) / 2 and (all(wide.values()) or not may_be_corpus):
            has_speakers = any(len(cells) > 2 for _, cells in numbered)
            columns = ["line", "speaker", "text", "label"] if has_speakers else ["line", "text"]
            return Layout(separator, columns, next(filter(wide.get, wide), numbered[0][0]))
    return None


def delimited_rows(text: str, layout: Layout) -> Iterator[Row]:
    for number, cells in _cells(text, layout.separator):
        if number >= layout.first_row and any(map(str.strip, cells)):
            row = dict(zip(layout.columns, cells, strict=False))
            if any(cells[len(layout.columns) :]) or row.keys().isdisjoint(COLUMNS["text"]):
                raise Unreadable(f"its cells are not {', '.join(layout.columns)}: {' | '.join(cells)[:60]}", number)
            yield number, row


def _cells(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None)
    if separator != "\t":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise Unreadable(f"not CSV: {error}", reader.line_num) from None
        return
    # CheckThat! quotes nothing. A spreadsheet quotes every cell, or those that hold a quotation mark.
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split("\t")]
        is_quoted = [bool(_QUOTED.fullmatch(cell)) and (line.startswith('"') or '""' in cell) for cell in cells]
        unquoted = [cell[1:-1].replace('""', '"') if own else cell for cell, own in zip(cells, is_quoted, strict=True)]
        yield number, unquoted


def row_sentences(rows: Iterable[Row]) -> list[Sentence]:
    """A row with a number or a label stays whole. Without either, rows are turns and are cut into sentences."""
    sentences: dict[int, Sentence] = {}
    are_turns = True
    for number, row in islice(rows, MAX_SENTENCES + 1):  # enough to refuse it
        line, speaker, text, label, start = (_cell(row, names) for names in COLUMNS.values())
        if line and not re.fullmatch(r"\d{1,9}(\.0)?", line):
            raise Unreadable(f"the line number {line[:40]!r} is not a whole number", number)
        own = int(float(line)) if line else len(sentences) + 1
        if own in sentences:
            raise Unreadable(f"the line number {own} comes twice: give each transcript a file of its own", number)
        if label.lower() not in _LABELS:
            raise Unreadable(f"the label {label[:40]!r} is neither 0 nor 1", number)
        sentences[own] = Sentence(own, speaker, text, _LABELS[label.lower()], start)
        are_turns = are_turns and not (line or label)
    if are_turns and len(sentences) <= MAX_SENTENCES:
        return sentences_of((Line(own.text, own.speaker, own.start) for own in sentences.values()), is_dialogue=False)
    return [sentences[line] for line in sorted(sentences)]


def _cell(row: Mapping[str, Any], names: Iterable[str]) -> str:
    value = next((row[name] for name in names if row.get(name) is not None), "")
    return tidy(str(value)).replace("\n", " ")
