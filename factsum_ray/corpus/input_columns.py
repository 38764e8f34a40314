"""The input's own columns. They pass through the stages as one JSON text, and are unpacked beside the results."""

import base64
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from itertools import count
from typing import Any

import pyarrow as pa

from factsum_ray.corpus.columns import Cells
from factsum_ray.store.column_types import TypedRow, Types, json_row, types_of

_LONG_TEXT = 200  # characters


def original_columns(cells: Mapping[str, Any], keep: Callable[[str, Any], bool]) -> TypedRow:
    """The cells that `keep` accepts, under the input's names for them. A saved page or a text file has none."""
    original = cells.original if isinstance(cells, Cells) else {}
    values = {name: value for name, value in original.items() if keep(name, value)}
    return TypedRow(values, {name: kind for name, kind in types_of(original).items() if name in values})


def pack_columns(columns: Mapping[str, Any], record: Mapping[str, Any]) -> str:
    """The JSON text of the columns and their types; empty if there are none. A copy of the report is left out."""
    values = json_row(columns)
    if not values and not values.types:
        return ""
    report = record.get("report", "")
    copies = [name for name, value in values.items() if len(report) > _LONG_TEXT and value == report]
    types = _types_text(tuple(values.types.items())) if values.types else ""
    text = json.dumps({"values": values | dict.fromkeys(copies), "copies": copies, "types": types}, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # Arrow refuses half of a surrogate pair


def unpack_columns(record: Mapping[str, Any]) -> TypedRow:
    """The columns that are packed in the record's `columns`, if any."""
    if not record.get("columns"):
        return TypedRow({}, {})
    packed = json.loads(record["columns"])
    values = packed["values"] | dict.fromkeys(packed["copies"], record["report"])
    return TypedRow(values, _parse_types(packed["types"]) if packed["types"] else {})


def with_columns(result: Mapping[str, Any], columns: Mapping[str, Any], reserved: Collection[str] = ()) -> TypedRow:
    """The result, then the input's columns. One whose name is in the result or `reserved` gets `_input` added."""
    types = types_of(columns)
    names = {name: name for name in (*types, *columns)}
    for name in [name for name in names if name in result or name in reserved]:
        names[name] = unused_name(f"{name}_input", [*result, *names.values()])
    values = {**result, **{names[name]: value for name, value in columns.items()}}
    return TypedRow(values, types_of(result) | {names[name]: kind for name, kind in types.items()})


def unpacked(record: Mapping[str, Any]) -> TypedRow:
    """The record with its input's columns in place of `columns`."""
    return with_columns({name: value for name, value in record.items() if name != "columns"}, unpack_columns(record))


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name itself, or else the first of `name_2`, `name_3`, … that is not taken."""
    taken = set(taken)
    return next(new for number in count(1) if (new := f"{name}_{number}" if number > 1 else name) not in taken)


@lru_cache(maxsize=64)
def _types_text(types: tuple[tuple[str, pa.DataType], ...]) -> str:
    return base64.b64encode(pa.schema(types).serialize()).decode()


@lru_cache(maxsize=64)
def _parse_types(text: str) -> Types:
    return {field.name: field.type for field in pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))}
