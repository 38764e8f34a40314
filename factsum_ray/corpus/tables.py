"""Rows from tables as people save them: under a title, with blank rows, in several sheets."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from factsum_ray.corpus.columns import Cells, column_name, is_our_output
from factsum_ray.corpus.input_columns import unused_name
from factsum_ray.corpus.record import BROKEN_ROW, UNKNOWN_SHEET, SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.store.table_files import with_cells_joined

Row = tuple[int, dict[str, Any]]
Score = tuple[int, int]  # a row's likely column names, then its filled cells

HEADER_WITHIN = 50  # rows
_LONGEST_NAME = 80


def sheet_rows(sheets: Mapping[str, list[list[Any]]], file: str, names: Collection[str]) -> Iterator[Row | SetAside]:
    """The rows of each sheet that has a likely header; if none has, of the first that is not empty.

    Any other sheet that may hold reports is set aside.
    """
    headers = {title: find_header(sheet[:HEADER_WITHIN], names) for title, sheet in sheets.items() if sheet}
    most = max((known for (known, _), _ in headers.values()), default=0)
    for title, ((known, _), index) in headers.items():
        sheet = sheets[title]
        if known >= min(most, 2) > 0 or (not most and title == next(iter(headers))):
            yield from named_rows(sheet[index], enumerate(sheet[index + 1 :], index + 2), file, names, _sheet_values)
        elif any(any(map(_is_prose, cells)) and (known or len(_filled(cells)) > 1) for cells in sheet):
            yield SetAside(file, 1, UNKNOWN_SHEET, f"'{title}', of {len(sheet):,} rows; give it the others' header")


def _sheet_values(row: dict[str, Any]) -> dict[str, Any]:
    """The row with None for a blank cell, and whole numbers as integers: a workbook stores every number as a float."""
    whole = {
        name: int(cell) for name, cell in row.items() if type(cell) is float and cell % 1 == 0 and abs(cell) < 1e16
    }
    values = {name: None if cell == "" else cell for name, cell in row.items()} | whole
    return with_cells_joined(values) if is_our_output(values) else values


def find_header(rows: Sequence[Sequence[Any]], names: Collection[str]) -> tuple[Score, int]:
    """The score and the index of the row that is most like a header."""
    best, place = (0, 0), 0
    for index, cells in enumerate(rows):
        under_header = zip(rows[place], cells, strict=False) if best[1] > 1 and len(_filled(cells)) > 1 else ()
        if any(_is_prose(cell) and column_name(str(name)) in names for name, cell in under_header):
            break  # the data has begun, and a later row with cells such as "article" and "link" is data too
        if (score := header_score(cells, names)) > best and not _is_title(cells, rows[index + 1 :]):
            best, place = score, index
    return best, place


def header_score(cells: Sequence[Any], names: Collection[str]) -> Score:
    texts = _filled(cells)
    known = sum(len(text) <= _LONGEST_NAME and column_name(text) in names for text in texts)
    return (0, 0) if known < 2 and any(len(text) > _LONGEST_NAME for text in texts) else (known, len(texts))


def named_rows(
    header: Sequence[Any],
    body: Iterable[tuple[int, Sequence[Any]] | SetAside],
    file: str,
    names: Collection[str],
    restore: Callable[[dict[str, Any]], dict[str, Any]],
) -> Iterator[Row | SetAside]:
    """The rows under a header, without the columns that have no name. `restore` undoes what the format did to a row."""
    columns, titles = [column_name(str(cell)) for cell in header], column_titles(header)
    unique = list(header) if is_our_output(titles) else columns
    if repeated := [name for name in names if unique.count(name) > 1]:
        raise FactsumError(f"{file}: two columns are called '{min(repeated)}'; rename or remove one")
    width = max((index for index, cell in enumerate(header, 1) if str(cell).strip()), default=0)
    is_empty = True
    for row in body:
        is_empty = False
        if isinstance(row, SetAside):
            yield row
            continue
        number, cells = row
        if cells.count("") == len(cells):  # one stray cell can give a sheet a million blank rows
            continue
        if len(cells) > len(columns) and _filled(cells[width:]):
            detail = f"{len(cells)} cells under {len(columns)} columns; a cell that holds the separator needs quotes"
            yield SetAside(file, number, BROKEN_ROW, detail)
        elif _is_header_again(cells, columns):
            titles = column_titles(cells)
        elif any(str(cell).strip() for cell in cells) and list(cells) != list(header):
            padded = chain(cells, [""] * len(columns))
            yield number, Cells(restore({title: cell for title, cell in zip(titles, padded, strict=False) if title}))
    if is_empty and width and set(columns).isdisjoint(names):
        raise FactsumError(f"{file}: no header; none of its first {HEADER_WITHIN} rows names a known column")


def column_titles(header: Sequence[Any]) -> list[str]:
    """The columns' names as they are written. A name that comes again is numbered."""
    titles: list[str] = []
    for title in (str(int(cell) if type(cell) is float and cell % 1 == 0 else cell).strip() for cell in header):
        titles.append(title and unused_name(title, titles))
    return titles


def _is_header_again(cells: Sequence[Any], columns: list[str]) -> bool:
    """Whether the row repeats the header, in any order, as happens where files were joined."""
    if len(cells) != len(columns) or not all(column_name(str(cell)[:_LONGEST_NAME]) in columns for cell in cells):
        return False
    return sorted(column_name(str(cell)) for cell in cells) == sorted(columns)


def _is_title(cells: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether the row is a lone first cell, such as "Report", above a row of several names."""
    if len(cells) < 2 or not str(cells[0]).strip() or _filled(cells[1:]):
        return False
    following = next(filter(None, map(_filled, below)), [])
    return len(following) > 1 and not any(map(_is_prose, following))


def _filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := str(cell).strip())]


def _is_prose(cell: Any) -> bool:
    text = str(cell).strip()
    return len(text) > _LONGEST_NAME or text.endswith(".")
