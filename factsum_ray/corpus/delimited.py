"""Rows from CSV and TSV text. A stray quotation mark spoils only the row that holds it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

from factsum_ray.corpus.columns import HEADER_NAMES, USUAL_NAMES, is_our_output
from factsum_ray.corpus.record import BROKEN_ROW, MAX_CHARACTERS, MAX_STORED_CHARACTERS, TOO_LONG, SetAside
from factsum_ray.corpus.tables import HEADER_WITHIN, Row, find_header, header_score, named_rows
from factsum_ray.store.table_files import without_guards

SEPARATORS = ",\t;|"
LINE_TOO_LONG = f"its line has over {MAX_STORED_CHARACTERS:,} characters"
_STATED_SEPARATOR = re.compile(r'"?sep=([^\w" \r\n])', re.IGNORECASE)  # Excel's own first line
_BAD_QUOTES = "a quotation mark is not closed, or not doubled inside its cell"

# The number of a row's first line, that line, and the row's cells if it can be read.
_Split = tuple[int, str, list[str] | None]


class Layout(NamedTuple):
    separator: str
    header: list[str]
    first_line: int  # of the rows below the header, from 1


def find_layout(head: str, names: Collection[str], separators: str = SEPARATORS) -> Layout:
    """The separator and the header that give the most of these likely column `names`. `head` must not be empty."""
    csv.field_size_limit(MAX_STORED_CHARACTERS)  # the default is shorter than a long report
    top = list(islice(io.StringIO(head, newline=""), HEADER_WITHIN))
    readings = []
    for separator in stated[1] if (stated := _STATED_SEPARATOR.match(top[0])) else separators:
        rows = [_first_row(top[index:], separator) for index in range(len(top))]
        score, index = find_header([cells for cells, _ in rows], names)
        header, height = rows[index]
        readings.append(((score, -index), Layout(separator, header, index + height + 1)))
    return max(readings, key=lambda reading: reading[0])[1]


def delimited_rows(text: IO[str], file: str, names: Collection[str]) -> Iterator[Row | SetAside]:
    """The rows of a CSV or TSV file, numbered by the line that each starts on. `names` are likely column names."""
    if not (head := text.read(MAX_CHARACTERS)).strip():
        return
    separator, header, first_line = find_layout(head, names)
    text.seek(0)
    body = _split_lines(islice(bounded_lines(text), first_line - 1, None), first_line, separator, len(header))
    restore = without_guards if is_our_output(header) else dict
    yield from named_rows(header, _intact_rows(body, separator, len(header), file), file, names, restore)


def is_header(line: str, names: Collection[str]) -> bool:
    """Whether the line names a column of reports and another likely one."""
    reports = {*USUAL_NAMES["report"], *(set(names) - HEADER_NAMES)}
    readings = (line.split(separator) for separator in SEPARATORS)
    return any(header_score(cells, names)[0] > 1 and header_score(cells, reports)[0] for cells in readings)


def _first_row(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The cells of the row that starts here, and the number of its lines."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return next(csv.reader(lines[:1], delimiter=separator, skipinitialspace=True)), 1


def _split_lines(lines: Iterator[str], number: int, separator: str, width: int) -> Iterator[_Split]:
    """The rows in these lines, of which the first has this `number`."""
    taken: list[str] = []
    again: list[str] = []

    def take() -> Iterator[str]:
        for line in chain(again, lines):
            taken.append(line)
            yield line

    while True:
        try:
            cells = next(csv.reader(take(), delimiter=separator, skipinitialspace=True, strict=True))
        except StopIteration:
            return
        except csv.Error:
            cells = None
        again = [taken.pop()] if cells is None and len(taken) > 1 else []  # its quotation mark may open the next row
        if cells is None or _are_rows(taken, separator, width):
            # A stray quotation mark swallows the lines after it, so each line is parsed separately.
            for offset, line in enumerate(taken):
                yield number + offset, line, _split_alone(line, separator, width)
        else:
            yield number, taken[0], cells
        number += len(taken)
        taken.clear()


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether lines that were parsed as one row are really separate rows, joined by two stray quotation marks."""
    if len(lines) < 2 or width < 2 or any(line.count(separator) != width - 1 for line in lines if line.strip()):
        return False
    firsts = [line.partition(separator)[0] for line in lines if line.strip()]
    if separator == "\t" and width > 2:
        return all(firsts)
    # Paragraphs can hold the same number of separators by chance, so require consecutive ids in the first cells.
    numbers = [int(first) for first in firsts if first.isdecimal() and len(first) < 20]
    return bool(numbers) and numbers == list(range(numbers[0], numbers[0] + len(firsts)))


def _split_alone(line: str, separator: str, width: int) -> list[str] | None:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = line.rstrip("\r\n").split(separator) if separator == "\t" else []  # TSV is often never quoted
    return cells if len(cells) == width else None


def _intact_rows(
    rows: Iterable[_Split], separator: str, width: int, file: str
) -> Iterator[tuple[int, list[str]] | SetAside]:
    """Sets aside the rows that cannot be read, and their further paragraphs, which could pass for rows."""
    broken, opens_with_prose = 0, False
    for number, line, cells in rows:
        if len(line) > MAX_STORED_CHARACTERS:
            yield SetAside(file, number, TOO_LONG, LINE_TOO_LONG)
        elif line.isspace():
            continue
        elif broken and (cells is None or len(cells) != width or (" " in cells[0].strip() and not opens_with_prose)):
            yield SetAside(file, number, BROKEN_ROW, f"like row {broken}, or as a part of it: {_BAD_QUOTES}")
        elif cells is None:
            broken, opens_with_prose = number, " " in line.partition(separator)[0].strip()
            yield SetAside(file, number, BROKEN_ROW, _BAD_QUOTES)
        else:
            broken = 0
            yield number, cells


def bounded_lines(text: IO[str]) -> Iterator[str]:
    """Each line. One that is over `MAX_STORED_CHARACTERS` is cut to one character more than that."""
    while line := text.readline(MAX_STORED_CHARACTERS + 1):
        yield line
        while len(line) > MAX_STORED_CHARACTERS and not line.endswith(("\n", "\r")):
            line = text.readline(MAX_STORED_CHARACTERS + 1)
