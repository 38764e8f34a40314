"""One source's part of a corpus: plain JSON Lines files that hold the latest version of each record."""

import json
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa

from factsum_ray.corpus.record import RECORD_SCHEMA
from factsum_ray.store.ledger import STATE, Ledger
from factsum_ray.store.location import Location, json_line
from factsum_ray.store.steps import fingerprint

PART_ROWS = 200  # an edit rewrites one part, however large the corpus
DESCRIPTION = ("claim", "verdict", "speaker", "date", "url", "language")
CATALOGUE = pa.schema([(name, pa.string()) for name in ("key", "digest", "part", *DESCRIPTION)])
_HASHED = frozenset(RECORD_SCHEMA.names) - {"split"}


def digest(row: Mapping[str, Any]) -> str:
    """A hash of the record's fields. Its split and the input's own columns do not count, as they change no summary."""
    return fingerprint({field: value for field, value in row.items() if field in _HASHED})


def collections_in(corpus: Location) -> list[Location]:
    folders = [child for child in corpus.children() if not child.name.startswith(".") and child.is_folder()]
    return [folder for folder in folders if (folder / STATE).exists()]


class Collection:
    """A change is written to a journal, committed to the catalogue, and only then copied into the parts."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.catalogue = Ledger(folder / STATE / "records", CATALOGUE)
        self._apply_journal()

    def add(self, rows: Iterable[Mapping[str, Any]]) -> Counter[str]:
        """Stores the rows, and returns how many were `new` and `changed`. If an id repeats, its last row is kept."""
        total = self.catalogue.notes.get("records", 0)
        counts: Counter[str] = Counter()
        entries, parts = [], dict[str, list[Mapping[str, Any]]]()
        for key, row in {row["id"]: row for row in rows}.items():
            known, current = self.catalogue.get(key), digest(row)
            if known and known["digest"] == current:
                continue
            part = known["part"] if known else f"part-{(total + counts['new']) // PART_ROWS:06}.jsonl"
            counts["changed" if known else "new"] += 1
            entries.append({**row, "key": key, "digest": current, "part": part})
            parts.setdefault(part, []).append(row)
        if entries:
            journal = f"journal-{uuid.uuid4().hex}.json"
            (self.catalogue.folder / journal).write_bytes(json_line(parts))
            self.catalogue.commit(entries, records=total + counts["new"], journal=journal)
            self._apply_journal()
        return counts

    def _apply_journal(self) -> None:
        if name := self.catalogue.notes.get("journal"):
            journal = self.catalogue.folder / name
            for part, rows in json.loads(journal.read_version()[0] or "{}").items():
                self.catalogue.publish(self.folder / part, partial(_with_rows, rows))
            with suppress(FileNotFoundError):  # another process may have deleted it
                journal.delete()


def _with_rows(rows: list[dict[str, Any]], content: bytes) -> bytes:
    lines = {json.loads(line)["id"]: line for line in content.splitlines(keepends=True)}
    return b"".join((lines | {row["id"]: json_line(row) for row in rows}).values())
