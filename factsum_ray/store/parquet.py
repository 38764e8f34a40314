"""Reads Parquet safely, whoever wrote it, and writes it."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from factsum_ray.errors import FactsumError

# Once Ray Data is imported, reading a cell of this type unpickles it, which runs whatever code it holds.
PICKLED = "ray.data.arrow_pickled_object"


def open_parquet(source: Any, name: str, **options: Any) -> pq.ParquetFile:
    file = pq.ParquetFile(source, **options)
    refuse_pickles(file.schema_arrow, name)
    return file


def refuse_pickles(schema: pa.Schema, name: str) -> None:
    if PICKLED.encode() in schema.serialize().to_pybytes():
        raise FactsumError(f"{name}: a column holds pickled Python objects, which could run code; save it as text")


def to_parquet(table: pa.Table) -> pa.Buffer:
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, compression="zstd")
    return buffer.getvalue()
