"""Rows from tables as people save them: any usual separator, under a title, with blank rows."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from factsum_ray.corpus.columns import column_name
from factsum_ray.corpus.record import BROKEN_ROW, SetAside
from factsum_ray.errors import FactsumError

Row = tuple[int, dict[str, Any]]

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 50  # rows
_LONGEST_NAME = 80


def delimited_rows(lines: Iterator[str], file: str, names: Collection[str]) -> Iterator[Row | SetAside]:
    """The rows of a CSV or TSV file, numbered by the line that each starts on. `names` are likely column names."""
    csv.field_size_limit(2**31 - 1)  # the default is shorter than a long report
    top = list(islice(lines, _HEADER_WITHIN))
    if not any(line.strip() for line in top):
        return
    readings = [
        (index, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
        for index, line in enumerate(top)
        for separator in _SEPARATORS
    ]
    index, separator, header = max(readings, key=lambda reading: _header_score(reading[2], names))
    body = _split_lines(chain(top[index + 1 :], lines), index + 2, separator, len(header))
    yield from _named_rows(header, body, file, names)


def sheet_rows(sheets: Iterable[list[list[Any]]], file: str, names: Collection[str]) -> Iterator[Row | SetAside]:
    """The rows of each sheet that has a likely header; if none has, of the first that is not empty."""
    tables = []
    for sheet in filter(None, sheets):
        scores = [_header_score(cells, names) for cells in sheet[:_HEADER_WITHIN]]
        tables.append((max(scores)[0], scores.index(max(scores)), sheet))
    most = max((known for known, _, _ in tables), default=0)
    for _, index, sheet in [table for table in tables if table[0] >= min(most, 2) > 0] or tables[:1]:
        yield from _named_rows(sheet[index], enumerate(sheet[index + 1 :], index + 2), file, names)


def _header_score(cells: Sequence[Any], names: Collection[str]) -> tuple[int, int]:
    texts = [text for cell in cells if (text := str(cell).strip())]
    if any(len(text) > _LONGEST_NAME for text in texts):
        return 0, 0
    return sum(column_name(text) in names for text in texts), len(texts)


def _split_lines(
    lines: Iterator[str], number: int, separator: str, width: int
) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's cells, or None for a line that cannot be read."""
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(take(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            # A stray quotation mark swallows the lines after it, so each gets a reading of its own.
            for offset, line in enumerate(taken):
                if line.strip():
                    yield number + offset, _split_alone(line, separator, width)
        number += len(taken)
        taken.clear()


def _split_alone(line: str, separator: str, width: int) -> list[str] | None:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = line.rstrip("\r\n").split(separator) if separator == "\t" else []  # TSV is often never quoted
    return cells if len(cells) == width else None


def _named_rows(
    header: Sequence[Any], body: Iterable[tuple[int, Sequence[Any] | None]], file: str, names: Collection[str]
) -> Iterator[Row | SetAside]:
    columns = [column_name(str(cell)) for cell in header]
    if repeated := [name for name in columns if name in names and columns.count(name) > 1]:
        raise FactsumError(f"{file}: two columns are called '{repeated[0]}'; rename or remove one")
    for number, cells in body:
        if cells is None:
            yield SetAside(file, number, BROKEN_ROW, "its quotation marks do not pair up")
        elif any(str(cell).strip() for cell in cells[len(columns) :]):
            yield SetAside(file, number, BROKEN_ROW, f"{len(cells)} cells under {len(columns)} columns")
        elif any(str(cell).strip() for cell in cells) and list(cells) != list(header):
            padded = chain(cells, [""] * len(columns))
            yield number, {name: cell for name, cell in zip(columns, padded, strict=False) if name}
