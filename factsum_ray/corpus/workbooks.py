"""The cells of a workbook's sheets."""

import io
import re
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from factsum_ray.corpus.record import MAX_UNPACKED_BYTES
from factsum_ray.errors import FactsumError

_STYLES = "xl/styles.xml"
_ZEROS_FORMAT = re.compile(rb'formatCode="00+"')


def read_sheets(content: bytes, file: str) -> dict[str, list[list[Any]]]:
    """Each sheet's rows, from cell A1, by its title."""
    try:
        has_padded_numbers = False
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise FactsumError(f"{file}: it unpacks to over {MAX_UNPACKED_BYTES:,} bytes; save it as CSV")
                has_padded_numbers = _STYLES in archive.namelist() and bool(_ZEROS_FORMAT.search(archive.read(_STYLES)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            title: workbook.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in workbook.sheet_names
        }
        if has_padded_numbers:
            _pad_numbers(sheets, content)
    except (CalamineError, zipfile.BadZipFile, ValueError, TypeError, LookupError) as error:  # the last three: openpyxl
        raise FactsumError(f"{file}: not a readable workbook: {error}") from None
    return sheets


def _pad_numbers(sheets: dict[str, list[list[Any]]], content: bytes) -> None:
    """Replaces 7 in the format 000 by "007", as Excel shows it. Only the slower openpyxl sees formats."""
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some writers state them wrongly
        for row in sheet.iter_rows():
            for cell in row:
                is_whole = type(cell.value) in {int, float} and cell.value % 1 == 0 and cell.value < 1e16
                if is_whole and set(cell.number_format) == {"0"}:
                    sheets[sheet.title][cell.row - 1][cell.column - 1] = f"{cell.value:0{len(cell.number_format)}.0f}"
