"""Sorts what a verb is given into paths and tables. A table is known by its methods, so no library is imported."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from factsum_ray.arguments import Source
from factsum_ray.corpus.arrow import BATCH_ROWS, arrow_rows, class_labels, in_split
from factsum_ray.corpus.columns import USUAL_NAMES, column_name
from factsum_ray.errors import FactsumError
from factsum_ray.store.column_types import TypedRow
from factsum_ray.store.location import Location

IN_MEMORY = "the given rows"  # in place of a file's name
# pandas, Ray, Hugging Face, and any table that speaks Arrow.
_TABLE_METHODS = ("itertuples", "iter_batches", "with_format", "__arrow_c_stream__")
_ONE_A_RECORD = frozenset(name for field in ("id", "claim", "verdict", "date", "url") for name in USUAL_NAMES[field])
_HOW_TO_WRITE = (
    'Write one record as [{"report": [paragraph, paragraph]}], and several as [{"report": text}, {"report": text}] '
    "or as a DataFrame"
)


@dataclass(frozen=True)
class Table:
    """Rows in memory. They can be read only once."""

    name: str
    rows: Iterable[Any]
    has_columns: bool = True  # False for separate records, each of which may have other keys


def sort_source(source: Source) -> tuple[list[Location], list[Table]]:
    """The source's files and folders, and its tables. Separate records make one table, which comes last."""
    paths: list[Location] = []
    tables: list[Any] = []
    records: list[Any] = []
    if _is_path(source) or isinstance(source, Mapping) or _is_frame(source):
        source = [_as_columns(source) or source] if isinstance(source, Mapping) else [source]
    elif not isinstance(source, Iterable) or isinstance(source, bytes):
        raise FactsumError(f"cannot read a {type(source).__name__}: give a path, a table, or records as mappings")
    for item in source:
        if _is_path(item):
            paths.append(item if isinstance(item, Location) else Location.of(item))
        elif isinstance(item, Table | _Columns) or _is_frame(item) or _is_splits(item):
            tables.append(item)
        else:
            records.append(item)
    if not (paths or tables or records):
        raise FactsumError("no input: name a file or a folder")
    names = [IN_MEMORY] if len(tables) + bool(records) == 1 else [f"table {n + 1}" for n in range(len(tables))]
    parts = [part for name, table in zip(names, tables, strict=False) for part in _parts(name, table)]
    return paths, parts + ([Table(IN_MEMORY, records, has_columns=False)] if records else [])


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike | Location)


def _is_frame(item: Any) -> bool:
    is_column = hasattr(type(item), "dtype") or isinstance(item, pa.ChunkedArray)
    return not is_column and any(hasattr(type(item), method) for method in _TABLE_METHODS)


def _is_splits(item: Any) -> bool:
    """Whether it maps names to tables, as a `DatasetDict` does."""
    return isinstance(item, Mapping) and bool(item) and all(map(_is_frame, item.values()))


class _Columns(dict[Any, Any]):
    """A mapping that is known to hold columns, and not one record."""


def _as_columns(mapping: Mapping[Any, Any]) -> _Columns | None:
    """The mapping's columns, or None if it is one record. Columns that differ in length are an error."""
    values = list(mapping.values())
    if not values or _is_splits(mapping):
        return None
    if all(isinstance(value, Mapping) and value.keys() == values[0].keys() for value in values):  # DataFrame.to_dict()
        return _Columns({name: [column[key] for key in values[0]] for name, column in mapping.items()})
    lengths = {column_name(str(name)): len(value) for name, value in mapping.items() if _is_sequence(value)}
    if all(map(_is_sequence, values)) and len(set(map(len, values))) == 1:
        return _Columns(mapping)
    has_text = any(isinstance(v, str) and column_name(str(n)) in USUAL_NAMES["report"] for n, v in mapping.items())
    if not has_text and any(lengths.get(name, 0) > 1 for name in _ONE_A_RECORD):
        sizes = ", ".join(f"{name} has {lengths.get(column_name(str(name)), 1)}" for name in mapping)
        raise FactsumError(f"the columns differ in length: {sizes}. {_HOW_TO_WRITE}")
    return None


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0


def _parts(name: str, table: Any) -> Iterator[Table]:
    if isinstance(table, Table):
        yield table
    elif _is_splits(table):
        for split, part in table.items():
            yield Table(f"{name}, {re.sub(r'[^A-Za-z0-9]+', '-', str(split))}", in_split(_rows(part), str(split)))
    else:
        yield Table(name, _rows(table))


def _rows(table: Any) -> Iterator[TypedRow]:
    if isinstance(table, _Columns):
        yield from _column_rows(table)
    elif hasattr(type(table), "itertuples"):
        if repeated := list(table.columns[table.columns.duplicated()]):
            raise FactsumError(f"{IN_MEMORY}: two columns are called '{repeated[0]}'; rename or remove one")
        index = {name: table.index.get_level_values(name) for name in table.index.names if name is not None}
        yield from _column_rows(index | dict(table.items()))
    elif hasattr(type(table), "iter_batches"):
        yield from arrow_rows(table.iter_batches(batch_size=BATCH_ROWS, batch_format="pyarrow"))
    elif hasattr(type(table), "with_format"):
        labels = class_labels(table.features.arrow_schema) if table.features else None
        yield from arrow_rows(table.with_format("arrow").iter(BATCH_ROWS), labels)
    else:
        yield from arrow_rows(pa.RecordBatchReader.from_stream(table))


def _column_rows(columns: Mapping[Any, Any]) -> Iterator[TypedRow]:
    types, values = {}, {}
    for name, column in columns.items():
        try:
            array = column if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError, TypeError):  # its values are of several types
            array = None
        if array is None or (array is not column and isinstance(array.type, pa.ExtensionType)):  # such as a Period
            values[str(name)] = list(column)
        else:
            types[str(name)], values[str(name)] = array.type, array.to_pylist()
    return (TypedRow(zip(values, row, strict=True), types) for row in zip(*values.values(), strict=True))
