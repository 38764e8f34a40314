"""The rows of a JSON document, in the shapes that programs export."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from factsum_ray.corpus.columns import USUAL_NAMES, column_name
from factsum_ray.errors import FactsumError

DECODER = json.JSONDecoder(strict=False)  # a raw tab or line break in a text is kept
_GAP = re.compile(r"[\s,\ufeff]*")
_WRAPPERS = frozenset({"data", "rows", "records", "items", "results"})


def document_rows(content: str, file: str) -> Iterator[Any]:
    """The rows of one document, or of several that follow one another, as `jq` prints them."""
    position = 0
    while (gap := _GAP.match(content, position)) and gap.end() < len(content):
        try:
            document, position = DECODER.raw_decode(content, gap.end())
        except (ValueError, RecursionError) as error:
            raise FactsumError(f"{file}: not JSON: {json_fault(error)}") from None
        yield from document if isinstance(document, list) else _unwrapped(document)


def json_fault(error: Exception) -> str:
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _unwrapped(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return [document]
    if rows := _from_columns(document):
        return rows
    lists = {name: value for name, value in document.items() if isinstance(value, list) and _opens_with_object(value)}
    if len(lists) == 1:  # {"data": [...]}, or a record with a list of its own
        [(name, rows)] = lists.items()
        if not _has_report(document.keys() - {name}) or (name in _WRAPPERS and _has_report(rows[0])):
            return rows
    return [document]


def _from_columns(document: dict[str, Any]) -> list[dict[str, Any]]:
    """A table stored by columns: lists of one length, or objects with the same keys, as pandas writes by default."""
    columns = [dict(enumerate(column)) if isinstance(column, list) else column for column in document.values()]
    if len(columns) < 2 or not _has_report(document):
        return []
    if not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return []
    return [{name: column[key] for name, column in zip(document, columns, strict=True)} for key in columns[0]]


def _opens_with_object(values: list[Any]) -> bool:
    return bool(values) and isinstance(values[0], dict)


def _has_report(names: Iterable[str]) -> bool:
    return not set(USUAL_NAMES["report"]).isdisjoint(map(column_name, names))
