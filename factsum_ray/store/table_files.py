"""Rows as a CSV, Excel or Parquet file, and the way back from what CSV and Excel needed changed."""

import csv
import io
import json
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from factsum_ray import progress
from factsum_ray.grouping import within_budget
from factsum_ray.store.column_types import Types, common_types, json_row, merge_types, to_table, typed_value, types_of
from factsum_ray.store.location import CHUNK_BYTES

Batches = Iterable[list[Mapping[str, Any]]]

BATCH_ROWS = 512
CELL_LENGTH, SHEET_ROWS = 32_767, 1_048_575  # Excel's limits; it counts UTF-16 units, and the header is a row too
_ESCAPE_LENGTH = len("_x0001_")
_FORMULA = re.compile(r"(?!-[\d.]+\Z)'*\s*[=+\-@]|'*[\t\r]")  # after any apostrophes, so that a guard can be undone
_NUMBER_EXCEL_CHANGES = re.compile(r"0\d+|\d{16,}")
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9a-fA-F]{4})")
_CONTINUED = re.compile(r"(.*) \(continued \d+\)", re.DOTALL)


def table_chunks(rows: Iterable[Mapping[str, Any]], ending: str) -> Iterator[bytes]:
    """The bytes of the file. The rows wait on disk, because the last one may bring a new column."""
    types: Types = {}
    cells: Counter[str] = Counter()  # the most that a column's value takes in Excel
    count = 0
    with tempfile.TemporaryFile() as waiting, tempfile.TemporaryFile() as file:
        for batch in within_budget(map(json_row, rows), BATCH_ROWS):
            types = merge_types(types, common_types(batch))
            for row in batch if ending == ".xlsx" else ():
                cells |= Counter({name: len(_excel_cells(value)) for name, value in row.items()})
            pickle.dump(batch, waiting)
            count += 1
        waiting.seek(0)
        batches = (pickle.load(waiting) for _ in range(count))
        if ending == ".xlsx":
            _write_workbook(batches, {name: cells[name] or 1 for name in types}, file)
        else:
            (_write_csv if ending == ".csv" else _write_parquet)(batches, types, file)
        file.seek(0)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _write_parquet(batches: Batches, types: Types, file: IO[bytes]) -> None:
    with pq.ParquetWriter(file, pa.schema(types), compression="zstd") as writer:
        for batch in batches:
            writer.write_table(to_table(batch, types))


def _text(value: Any) -> str:
    """A cell's text. A list or an object is JSON, with each item of a list on a line of its own."""
    if isinstance(value, list):
        return "[" + ",\n".join(json.dumps(item, ensure_ascii=False) for item in value) + "]"
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _write_csv(batches: Batches, names: Iterable[str], file: IO[bytes]) -> None:
    text = io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")  # the mark tells Excel the encoding
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)  # an Excel that splits at semicolons must not split a text
    writer.writerow(map(_guarded, names))
    fragile: dict[str, None] = {}
    for row in (row for batch in batches for row in batch):
        cells = {name: _guarded(row.get(name)) for name in names}
        writer.writerow(cells.values())
        fragile |= {
            n: None for n, cell in cells.items() if len(cell) > CELL_LENGTH or _NUMBER_EXCEL_CHANGES.fullmatch(cell)
        }
    text.detach()
    if fragile:
        progress.say(f"Excel would cut or change values of {', '.join(fragile)} in a CSV file; for Excel, write .xlsx")


def _guarded(value: Any) -> str:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else _text(value)


def without_guards(row: Mapping[str, str]) -> dict[str, str]:
    """A row of our CSV without the apostrophes that keep its text from becoming a formula."""

    def unguarded(text: str) -> str:
        return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text

    return {unguarded(name): unguarded(cell) for name, cell in row.items()}


def _excel_cells(value: Any) -> list[Any]:
    """One cell, or several for a text that is too long for one."""
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        return [value]
    text = _text(value)
    # The limit is applied to the escaped text, so each character counts as the most that it may take.
    if len(text) <= CELL_LENGTH // _ESCAPE_LENGTH or len(_escaped(text).encode("utf-16-le")) <= 2 * CELL_LENGTH:
        return [text]
    return ["".join(part) for part in within_budget(text, CELL_LENGTH, _stored_length)]


def _stored_length(character: str) -> int:
    return _ESCAPE_LENGTH if character == "_" or _NOT_XML.match(character) else 1 + (character > "\uffff")


def _escaped(text: str) -> str:
    return _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _write_workbook(batches: Batches, widths: Mapping[str, int], file: IO[bytes]) -> None:
    """`widths` has the number of cells that each column takes."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)
    header = [f"{name} (continued {n})" if n else name for name, width in widths.items() for n in range(width)]

    def cell(sheet: Any, value: Any, font: Any = None) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _escaped(value))
        text.data_type, text.number_format = "s", "@"  # never a formula or a number, even once it is edited
        if font:
            text.font = font
        return text

    def new_sheet() -> Any:
        sheet = book.create_sheet()
        sheet.freeze_panes = "A2"
        for number in range(1, len(header) + 1):
            sheet.column_dimensions[get_column_letter(number)].width = 28
        sheet.append([cell(sheet, name, Font(bold=True)) for name in header])
        return sheet

    sheet = new_sheet()
    for number, row in enumerate(row for batch in batches for row in batch):
        if number and number % SHEET_ROWS == 0:
            sheet = new_sheet()
        values = []
        for name, width in widths.items():
            parts = [day] if (day := _excel_date(row, name)) else _excel_cells(row.get(name))
            values += parts + [None] * (width - len(parts))
        sheet.append([cell(sheet, value) for value in values])
    book.save(file)


def _excel_date(row: Mapping[str, Any], name: str) -> Any:
    """The cell as a date or time, if it is one that Excel can hold: without a time zone, and after February 1900."""
    kind, text = types_of(row).get(name, pa.null()), row.get(name)
    if (pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz)) and str(text or "") >= "1900-03":
        return typed_value(text, kind) if pa.types.is_date(kind) else datetime.fromisoformat(str(text))
    return None


def with_cells_joined(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row of our workbook, with each text that took several cells in one piece again."""
    joined: dict[str, Any] = {}
    for name, value in row.items():
        if (continued := _CONTINUED.fullmatch(name)) and continued[1] in joined:
            if value is not None:
                joined[continued[1]] = f"{joined[continued[1]] or ''}{value}"
        else:
            joined[name] = value
    return joined
