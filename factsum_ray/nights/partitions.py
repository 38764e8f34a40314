"""A night's results. They are committed in pieces as they come, and the dated partition is written from those."""

import gzip
import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from factsum_ray.grouping import within_budget
from factsum_ray.nights.drift import Figures
from factsum_ray.nights.markup import claim_reviews
from factsum_ray.report.review_page import render_review_page
from factsum_ray.store.ledger import STATE, Ledger
from factsum_ray.store.location import Location, json_line

NIGHT_FORMAT = 1
NIGHTS, REPORT = "nights", "night.json"
PAGE_ROWS = 2000  # in one file, so that a browser can open it
SET_ASIDE = "set-aside"  # in place of a run's id
DONE = pa.schema([("key", pa.string()), ("stamp", pa.string())])


class Results:
    """The job's results. A ledger has each record's last text and run, and each night's pieces."""

    def __init__(self, out: Location) -> None:
        self.out, self.pieces = out, out / STATE / "pieces"
        self.ledger = Ledger(out / STATE / "done", DONE)

    def add(self, day: str, stamps: Mapping[str, str], rows: Mapping[str, list[Any]], **changes: Any) -> None:
        """One commit marks the records as done and holds their `rows`, which are listed by run or as set aside."""
        nights = self.ledger.notes.get("nights", {})
        night = nights.get(day, {"pieces": {}, "failures": []}) | changes
        for name, new_rows in rows.items():
            if new_rows:
                piece = f"{uuid.uuid4().hex}.gz"
                (self.pieces / piece).write_bytes(gzip.compress(b"".join(map(json_line, new_rows)), 3))
                night["pieces"] = night["pieces"] | {name: [*night["pieces"].get(name, []), piece]}
        if stamps or night != nights.get(day):
            entries = ({"key": key, "stamp": stamp} for key, stamp in stamps.items())
            self.ledger.commit(entries, nights=nights | {day: night}, unwritten=sorted({*self.unwritten, day}))

    @property
    def unwritten(self) -> list[str]:
        return list(self.ledger.notes.get("unwritten", []))

    def write(self, day: str) -> None:
        """Writes the day's partition, with `night.json` last. It is safe to repeat."""
        night, folder = self.ledger.notes["nights"][day], self.out / NIGHTS / day
        runs = {
            name: self._write_run(name, folder / name, pieces)
            for name, pieces in night["pieces"].items()
            if name != SET_ASIDE
        }
        set_aside = list(self.set_aside(day))
        self.ledger.publish(folder / f"{SET_ASIDE}.jsonl", b"".join(map(json_line, set_aside)))
        report = {"format": NIGHT_FORMAT, "date": day, "records": sum(run["records"] for run in runs.values())}
        report |= {"set_aside": len(set_aside), "failures": night["failures"], "runs": runs}
        self.ledger.publish(folder / REPORT, json.dumps(report, indent=2).encode() + b"\n")
        self.ledger.commit(unwritten=[other for other in self.unwritten if other != day])

    def set_aside(self, day: str) -> Iterator[dict[str, Any]]:
        pieces = self.ledger.notes.get("nights", {}).get(day, {"pieces": {}})["pieces"]
        return self._rows(pieces.get(SET_ASIDE, []))

    def _write_run(self, name: str, folder: Location, pieces: list[str]) -> dict[str, Any]:
        figures = Figures()
        for number, page in enumerate(within_budget(self._latest(pieces), PAGE_ROWS), 1):
            ending = f"-{number}" if number > 1 else ""
            self.ledger.publish(folder / f"summaries{ending}.jsonl", b"".join(map(json_line, page)))
            self.ledger.publish(folder / f"review{ending}.html", render_review_page(page).encode())
            self.ledger.publish(folder / f"claimreview{ending}.jsonld", claim_reviews(page))
            figures.add(page)
        return figures.against(self.ledger.notes["expected"][name])

    def _latest(self, pieces: list[str]) -> Iterator[dict[str, Any]]:
        """Each record's latest row. One that was edited between two calls of one night is in two pieces."""
        seen = set()
        for row in self._rows(reversed(pieces)):
            if (key := row.pop("key")) not in seen:
                seen.add(key)
                yield row

    def _rows(self, pieces: Iterable[str]) -> Iterator[dict[str, Any]]:
        for piece in pieces:
            yield from map(json.loads, gzip.decompress((self.pieces / piece).read_bytes()).splitlines())
