"""Transcripts with a sentence a row: CheckThat!'s files, and tables that name their columns."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from factsum_ray.corpus.cleaning import tidy
from factsum_ray.corpus.columns import HEADER_NAMES, Cells, column_name, is_our_output
from factsum_ray.corpus.delimited import Layout, find_layout
from factsum_ray.corpus.input_columns import original_columns
from factsum_ray.corpus.tables import HEADER_WITHIN, Row, column_titles
from factsum_ray.store.column_types import json_row, json_value
from factsum_ray.store.table_files import without_guards
from factsum_ray.transcripts.transcript import MAX_SENTENCES, Sentence, Transcript, Unreadable
from factsum_ray.transcripts.turns import Line, sentences_of

COLUMNS = {
    "line": ("line", "line_number", "line_no", "number"),
    "speaker": ("speaker",),
    "text": ("text", "sentence", "utterance"),
    "label": ("label", "checkworthy", "check_worthy", "check_worthiness"),
    "start": ("start", "time", "timestamp"),
}
NAMES = frozenset(name for names in COLUMNS.values() for name in names)
SNIFFED_CHARACTERS = 100_000

_NUMBER = re.compile(r' *"?\d{1,9}(?:\.0)?"? *')
_SENTENCE = re.compile(r" \w+[.?!]")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_LABELS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1, "no": 0, "yes": 1, "": None}
_CHECKTHAT = ["line", "speaker", "text", "label"]  # its files have no header, and so no columns to pass on
_WRITTEN = ("line", "speaker", "text", "start")  # a ranking has these itself


def is_transcript_table(columns: Collection[str]) -> bool:
    """Whether the rows are one transcript's. A corpus has `text` too, but no `line`, and further columns."""
    found = {field for field, names in COLUMNS.items() if any(name in columns for name in names)}
    return "text" in found and ("line" in found or ("speaker" in found and set(columns) <= NAMES | {"split"}))


def transcript_layout(text: str, separators: str, may_be_corpus: bool = False) -> Layout | None:
    """The layout of a delimited transcript, with a header or in CheckThat!'s form. None for prose or a corpus."""
    if not (head := text[:SNIFFED_CHARACTERS]):
        return None
    layout = find_layout(head, NAMES | HEADER_NAMES, separators)
    if is_transcript_table([*filter(None, map(column_name, layout.header))]):
        return layout
    top = list(islice(io.StringIO(head, newline=None), HEADER_WITHIN))
    for separator in separators:
        rows = {number: line.rstrip().rstrip(separator).split(separator) for number, line in enumerate(top, 1)}
        wide = {number: cells for number, cells in rows.items() if len(cells) > 1}
        numbered = [number for number, cells in wide.items() if _NUMBER.fullmatch(cells[0])]
        if numbered and len(numbered) >= sum(map(any, rows.values())) / 2:
            # A row of several cells above them is a header, unless it holds a sentence and its number is broken.
            above = {number: any(map(_SENTENCE.search, wide[number])) for number in wide if number < numbered[0]}
            if all(above.values()) or not may_be_corpus:
                has_speakers = any(len(wide[number]) > 2 for number in numbered)
                header = _CHECKTHAT if has_speakers else ["line", "text"]
                return Layout(separator, header, next(filter(above.get, above), numbered[0]))
    return None


def delimited_rows(text: str, layout: Layout) -> Iterator[Row]:
    titles = column_titles(layout.header)
    width = max(number for number, title in enumerate(titles, 1) if title)
    for number, cells in _cells(text, layout.separator):
        if number >= layout.first_line and any(map(str.strip, cells)):
            row = {title: cell for title, cell in zip(titles, cells, strict=False) if title}
            row = row if layout.header is _CHECKTHAT else Cells(without_guards(row) if is_our_output(row) else row)
            if any(cells[width:]) or row.keys().isdisjoint(COLUMNS["text"]):
                raise Unreadable(f"its cells are not {', '.join(titles)}: {' | '.join(cells)[:60]}", number)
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
        quoted = {cell for cell in cells if _QUOTED.fullmatch(cell) and (line.startswith('"') or '""' in cell)}
        yield number, [cell[1:-1].replace('""', '"') if cell in quoted else cell for cell in cells]


def rows_transcript(file: str, rows: Iterable[Row]) -> Transcript:
    """The rows as a transcript. Rows with neither numbers nor labels are turns, and are cut into sentences."""
    sentences: dict[int, Sentence] = {}
    columns = {}
    are_turns = True
    for number, row in islice(rows, MAX_SENTENCES + 1):  # enough to refuse it
        stated, speaker, text, label, start = (_cell(row, names) for names in COLUMNS.values())
        if stated and not re.fullmatch(r"\d{1,9}(\.0)?", stated):
            raise Unreadable(f"the line number {stated[:40]!r} is not a whole number", number)
        line = int(float(stated)) if stated else len(sentences) + 1
        if line in sentences:
            raise Unreadable(f"the line number {line} comes twice: give each transcript a file of its own", number)
        if label.lower() not in _LABELS:
            raise Unreadable(f"the label {label[:40]!r} is neither 0 nor 1", number)
        sentences[line] = Sentence(line, speaker, text, _LABELS[label.lower()], start)
        columns[line] = json_row(original_columns(row, lambda name, _: name not in _WRITTEN))
        are_turns = are_turns and not (stated or label)
    if not are_turns or len(sentences) > MAX_SENTENCES:
        return Transcript(file, [sentences[line] for line in sorted(sentences)], columns=columns)
    parts, start = [], ""
    for turn in sentences.values():
        start = turn.start or start
        parts += [(part, turn) for part in sentences_of([Line(turn.text, turn.speaker, start)], is_dialogue=False)]
    cut = [part._replace(line=line) for line, (part, _) in enumerate(parts, 1)]
    return Transcript(file, cut, columns={line: columns[turn.line] for line, (_, turn) in enumerate(parts, 1)})


def _cell(row: Mapping[str, Any], names: Iterable[str]) -> str:
    value = next((row[name] for name in names if json_value(row.get(name)) is not None), "")
    return tidy(str(value)).replace("\n", " ")
