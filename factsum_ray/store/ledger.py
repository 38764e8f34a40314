"""A table of keyed rows that stays consistent through crashes and concurrent writers.

`head.json` lists immutable Parquet segments, in which a later row replaces an earlier one of the same key. A commit
writes a segment and then replaces the head, unless another process has changed it. No lock is held between commits,
so a killed process leaves none behind.
"""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location

LEDGER_FORMAT = 1
STATE = ".state"  # hidden, so that no reader takes it for data


class Conflict(Exception):
    """Another process committed first. Open the ledger again and continue from its new state."""


class _Segment:
    def __init__(self, name: str, table: pa.Table) -> None:
        self.name, self.table = name, table

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.table["key"].to_pylist())}


class Ledger:
    def __init__(self, folder: Location, schema: pa.Schema) -> None:
        """`schema` has a column `key`."""
        self.folder, self.schema, self.head = folder, schema, folder / "head.json"
        content, self.tag = self.head.read_version()
        head: dict[str, Any] = {"format": LEDGER_FORMAT, "commits": 0, "segments": []}
        try:
            head = json.loads(content) if self.tag else head
            if head["format"] != LEDGER_FORMAT:
                raise FactsumError(f"{self.head}: a newer factsum-ray wrote this (format {head['format']}); upgrade")
            self.segments = [_Segment(name, (folder / name).read_table()) for name in head["segments"]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            self.require_current()  # another process may have merged and deleted a segment
            raise FactsumError(f"{folder} is damaged: {error}") from None
        self.commits: int = head["commits"]
        self.notes: dict[str, Any] = head.get("notes", {})

    def get(self, key: str) -> dict[str, Any] | None:
        for segment in reversed(self.segments):
            if (position := segment.positions.get(key)) is not None:
                return dict(segment.table.slice(position, 1).to_pylist()[0])
        return None

    def table(self) -> pa.Table:
        """Returns each key's latest row."""
        return _latest([self.schema.empty_table(), *(segment.table for segment in self.segments)])

    def commit(self, rows: Iterable[Mapping[str, Any]] = (), **notes: Any) -> None:
        """Adds or replaces the rows and the notes: all of them, or none. With nothing new, it writes nothing."""
        table, notes = pa.Table.from_pylist(list(rows), self.schema), self.notes | notes
        if not len(table) and notes == self.notes:
            return
        segments, merged = list(self.segments), []
        if len(table):
            # As in a binary counter: segments stay few, and a row is rewritten a logarithmic number of times.
            while segments and len(segments[-1].table) < 2 * len(table):
                merged.append(segments.pop())
                table = pa.concat_tables([merged[-1].table, table])
            segments.append(_Segment(f"{uuid.uuid4().hex}.parquet", _latest([table])))
            (self.folder / segments[-1].name).write_table(segments[-1].table)
        names = [segment.name for segment in segments]
        head = {"format": LEDGER_FORMAT, "commits": self.commits + 1, "segments": names, "notes": notes}
        content = json.dumps(head).encode()
        if not self.head.swap(content, self.tag):
            raise Conflict
        found, tag = self.head.read_version()
        self.tag = tag if found == content else "overtaken"
        self.segments, self.notes, self.commits = segments, notes, self.commits + 1
        for segment in merged:
            (self.folder / segment.name).delete()

    def publish(self, file: Location, content: bytes | Callable[[bytes], bytes]) -> None:
        """Writes a file derived from this state. Raises `Conflict` rather than overwrite one from a later state.

        `content` may be a function of what the file holds now.
        """
        found, tag = file.read_version()
        self.require_current()
        wanted = content(found) if callable(content) else content
        if (wanted != found or not tag) and not file.swap(wanted, tag):
            raise Conflict

    def require_current(self) -> None:
        if self.head.read_version()[1] != self.tag:
            raise Conflict


def _latest(tables: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(tables)
    keys = pa.table({"key": table["key"], "position": np.arange(len(table))})
    last = keys.group_by("key", use_threads=False).aggregate([("position", "max")])["position_max"].to_numpy()
    return table if len(last) == len(table) else table.take(np.sort(last))
