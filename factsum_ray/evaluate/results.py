"""Rows as users get them: the record, its summary if it has one, its sentences, and the input's own columns."""

from collections.abc import Collection, Iterator

import pyarrow as pa

from factsum_ray.corpus.input_columns import unpack_columns, with_columns
from factsum_ray.corpus.record import RECORD_SCHEMA
from factsum_ray.store.column_types import TypedRow, Types, common_types, to_table

SUMMARY_FIELDS = ("summary", "reasons", "method", "flags", "evidence", "support", "check_note")
SENTENCE = pa.struct([("text", pa.string()), ("lof", pa.float64()), ("kept", pa.bool_()), ("score", pa.float64())])
_SENTENCE_COLUMNS = ("sentences", "lof", "kept", "score")


def result_rows(table: pa.Table, reserved: Collection[str] = ()) -> Iterator[TypedRow]:
    """The table's rows, in JSON's types. No column of the input keeps a name that is `reserved` for the caller."""
    types = _result_types(table)
    needed = {*types, *_SENTENCE_COLUMNS, "columns"}
    for row in table.select([name for name in table.column_names if name in needed]).to_pylist():
        row["sentences"] = [
            {"text": text, "lof": round(lof, 6), "kept": kept, "score": round(score, 6)}
            for text, lof, kept, score in zip(*(row[name] for name in _SENTENCE_COLUMNS), strict=True)
        ]
        yield with_columns(TypedRow({name: row[name] for name in types}, types), unpack_columns(row), reserved)


def result_table(table: pa.Table) -> pa.Table:
    """The rows of `result_rows` as a table. All shards of a corpus give the same schema.

    A shard's `file` and `row` are left out, and their names are kept free.
    """
    rows = list(result_rows(table, {"file", "row"}.intersection(table.column_names)))
    stated = [TypedRow({}, row.types) for row in rows]  # these come first, so that they fix the columns' order
    return to_table(rows, _result_types(table) | common_types([*stated, *rows]))


def _result_types(table: pa.Table) -> Types:
    summary = [table.schema.field(name) for name in SUMMARY_FIELDS if name in table.column_names]
    return {field.name: field.type for field in [*RECORD_SCHEMA, *summary]} | {"sentences": pa.list_(SENTENCE)}
