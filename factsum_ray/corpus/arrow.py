"""Rows from Arrow's tables and files, which is also how Hugging Face keeps a dataset."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import IO

import pyarrow as pa

from factsum_ray.store.column_types import TypedRow
from factsum_ray.store.parquet import refuse_pickles

BATCH_ROWS = 256


def arrow_rows(
    batches: Iterable[pa.RecordBatch | pa.Table], labels: Mapping[str, list[str]] | None = None
) -> Iterator[TypedRow]:
    """Each row with its columns' types. In a column of `labels`, a number becomes its name."""
    for batch in batches:
        types = {field.name: field.type for field in batch.schema}
        named = {name: dict(enumerate(names)) for name, names in (labels or {}).items() if name in types}
        types |= dict.fromkeys(named, pa.string())
        for start in range(0, len(batch), BATCH_ROWS):
            for row in batch.slice(start, BATCH_ROWS).to_pylist():
                yield TypedRow(row | {name: names.get(row[name]) for name, names in named.items()}, types)


def class_labels(schema: pa.Schema) -> dict[str, list[str]]:
    """The names of each of Hugging Face's `ClassLabel` columns, by their numbers."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {
        name: feature["names"]
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def arrow_file_rows(stream: IO[bytes], file: str) -> Iterator[TypedRow]:
    """The rows of a file in either of Arrow's formats: the stream, or the one that is also called Feather."""
    is_feather = stream.read(6) == b"ARROW1"
    stream.seek(0)
    reader = pa.ipc.open_file(stream) if is_feather else pa.ipc.open_stream(stream)
    refuse_pickles(reader.schema, file)
    batches = map(reader.get_batch, range(reader.num_record_batches)) if is_feather else reader
    return arrow_rows(batches, class_labels(reader.schema))


def in_split(rows: Iterable[TypedRow], split: str) -> Iterator[TypedRow]:
    """The rows with a `split` column, unless they have one or `split` is empty."""
    return (TypedRow(row | {"split": split}, row.types) if split and "split" not in row else row for row in rows)
