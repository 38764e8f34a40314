"""Where a command's result goes: standard output, or the file of `-o`, whose ending names the format."""

import os
import posixpath
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from factsum_ray.errors import FactsumError

Output = str | os.PathLike[str] | None

TABLE_ENDINGS = (".csv", ".xlsx", ".parquet")
JSON_LINES_ENDINGS = (".jsonl", ".ndjson", ".json", ".txt")


def ending_of(output: Output) -> str:
    return posixpath.splitext(os.fspath(output or "").lower())[1]


def check_output(output: Output, also: Collection[str] = ()) -> None:
    """Refuses an ending that `write_rows` does not know, unless it is among those that the command `also` writes."""
    known = dict.fromkeys([*JSON_LINES_ENDINGS, *TABLE_ENDINGS, *also])
    if (ending := ending_of(output)) and ending not in known:
        raise FactsumError(f"-o {output}: this command does not write {ending}; name the file {', '.join(known)}")


def write_rows(rows: Iterable[Mapping[str, Any]], output: Output) -> None:
    """Writes CSV, Excel or Parquet if the ending says so, and otherwise JSON Lines."""
    write_chunks(row_chunks(rows, ending_of(output)), output)


def row_chunks(rows: Iterable[Mapping[str, Any]], ending: str) -> Iterable[bytes]:
    """The bytes that `write_rows` writes to a file with this ending."""
    if ending in TABLE_ENDINGS:
        from factsum_ray.store.table_files import table_chunks

        return table_chunks(rows, ending)
    from factsum_ray.store.location import json_line

    return map(json_line, rows)


def write_result(result: Mapping[str, Any], table: Iterable[Mapping[str, Any]], output: Output) -> None:
    """Writes one JSON object, or the rows of `table` if the ending asks for a table."""
    write_rows(table if ending_of(output) in TABLE_ENDINGS else [result], output)


def write_chunks(chunks: Iterable[bytes], output: Output) -> None:
    if output:
        from factsum_ray.store.location import Location

        Location.of(output).write_chunks(chunks)
    else:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.flush()
