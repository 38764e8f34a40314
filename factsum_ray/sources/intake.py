"""Records the outcome of every page, statement or file of a source, and saves progress at intervals."""

import gzip
import hashlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.corpus.pages.parsing import NotAFactCheck, OtherKind, Rows, Unparsable
from factsum_ray.corpus.record import SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.sources.client import Reply
from factsum_ray.sources.collection import Collection
from factsum_ray.sources.options import CrawlOptions
from factsum_ray.store.ledger import STATE, Ledger
from factsum_ray.store.location import Location
from factsum_ray.store.steps import fingerprint

SKIPPED_LOG = "skipped.log"
SAVE_SECONDS, SAVE_ENTRIES = 10, 20
MOST_FAULTS_IN_A_ROW = 10
SUSPECT_MISSES = 3  # this many new pages without a fact-check suggest that the layout changed
TAKEN, SKIPPED, BROKEN = "taken", "skipped", "broken"

_BLANK: dict[str, Any] = {
    "key": "",
    "start": "",  # the user's address that first led here
    "seen": 0,  # the commit that first held it
    "listed": "",  # its time in a feed or sitemap
    "date": "",
    # The last reply whose content changed, and the result of parsing it.
    **dict.fromkeys(("url", "raw", "charset", "fetched", "etag", "modified", "digest", "outcome", "detail"), ""),
    "records": 0,
    # Why the last request failed, and how many have failed in a row.
    "fault": "",
    "cause": "",
    "attempts": 0,
}
ENTRIES = pa.Table.from_pylist([_BLANK]).schema

Entry = dict[str, Any]


class LimitReached(Exception):
    """The crawl has taken as many new pages or statements as `--limit` allows."""


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)


class Intake:
    def __init__(self, folder: Location, options: CrawlOptions, tally: Tally, meter: progress.Meter) -> None:
        self.options, self.tally, self.meter = options, tally, meter
        self.collection = Collection(folder)
        self.ledger = Ledger(folder / STATE / "entries", ENTRIES)
        self.raw = folder / STATE / "raw"
        self.walks: dict[str, Any] = dict(self.ledger.notes.get("walks", {}))
        self._entries: dict[str, Entry] = {}
        self._rows: Rows = []
        self._saved_at, self._last_raw = time.monotonic(), ""
        self.begin("")

    def begin(self, start: str) -> None:
        """Attributes the entries that follow to this start address."""
        self.start, self._faults_in_a_row = start, 0
        self._new_pages: Counter[str] = Counter()

    def known(self, key: str) -> Entry | None:
        return self._entries.get(key) or self.ledger.get(key)

    def update_entry(self, key: str, rows: Rows | None = None, **changes: Any) -> None:
        saved, blank = self.ledger.get(key), _BLANK | {"key": key, "start": self.start, "seen": self.ledger.commits + 1}
        entry = (self._entries.pop(key, None) or saved or blank) | changes
        self._rows += rows or []
        if entry != saved:
            self._entries[key] = entry

    def count_toward_limit(self) -> None:
        """Counts a new page or statement before it is taken. Raises `LimitReached` if it would exceed `--limit`."""
        if self.meter.done == self.options.limit:
            raise LimitReached
        self.meter.advance(1)

    def take(self, key: str, reply: Reply, parse: Callable[[], Rows]) -> None:
        """Stores the records that `parse` returns, and also the raw reply if they changed."""
        known, body_digest = self.known(key) or _BLANK, hashlib.sha256(reply.body).hexdigest()[:32]
        rows: Rows = []
        try:
            rows = parse()
            found = {"outcome": TAKEN, "detail": "", "digest": fingerprint(rows), "records": len(rows)}
            found["date"] = rows[0]["date"] or known["date"]
            self._new_pages[TAKEN] += not known["outcome"]
        except (NotAFactCheck, Unparsable, ValueError, RecursionError) as error:  # one bad page must not stop a crawl
            broken = not isinstance(error, NotAFactCheck) or known["records"] > 0
            found = {"outcome": BROKEN if broken else SKIPPED, "detail": str(error), "digest": body_digest}
            self._new_pages[SKIPPED] += not (known["outcome"] or broken or isinstance(error, OtherKind))
        if found["digest"] != known["digest"]:
            found |= {"url": reply.url, "raw": self._keep(reply.body, body_digest), "charset": reply.charset}
            found["fetched"] = datetime.now(UTC).isoformat(timespec="seconds")
        if found["outcome"] == SKIPPED and known["outcome"] != SKIPPED:
            self.tally.counts[SKIPPED] += 1
        self.update_entry(key, rows, etag=reply.etag, modified=reply.modified, **found)
        self.count_outcome(f"{key}: {found['detail']}" if found["outcome"] == BROKEN else "")

    def kept_reply(self, entry: Entry) -> Reply:
        body = gzip.decompress((self.raw / entry["raw"]).read_bytes())
        self._last_raw = entry["raw"]
        return Reply(entry["url"], body, entry["charset"], entry["etag"], entry["modified"])

    def count_outcome(self, failure: str) -> None:
        """Records a request's failure, or an empty string for a success. Raises after too many failures in a row."""
        self._faults_in_a_row = self._faults_in_a_row + 1 if failure else 0
        if failure:
            self.tally.failures.append(failure)
        if self._faults_in_a_row == MOST_FAULTS_IN_A_ROW and self.start:
            raise FactsumError(f"stopped after {MOST_FAULTS_IN_A_ROW} failures in a row")

    def require_fact_checks(self) -> None:
        """Raises if pages were fetched and none is a fact-check, so that a redesign is not mistaken for no news."""
        if self._new_pages[SKIPPED] >= SUSPECT_MISSES and not self._new_pages[TAKEN]:
            raise FactsumError(
                f"none of {self._new_pages[SKIPPED]} new pages is a fact-check; the layout may have changed"
            )
        if not self._new_pages[TAKEN]:
            entries = self.entries(pc.field("start") == self.start)
            if not pc.sum(entries["records"]).as_py() and (reasons := _reasons(entries)):
                raise FactsumError(f"it has led to no fact-check, but to such as {reasons[0]}")

    def entries(self, condition: pc.Expression) -> pa.Table:
        self.save()
        return self.ledger.table().filter(condition)

    def save_if_due(self) -> None:
        if len(self._entries) >= SAVE_ENTRIES or time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        # Records first: after a crash in between, their pages are fetched again and add nothing.
        self.tally.counts += self.collection.add(self._rows)
        self.ledger.commit(self._entries.values(), walks=dict(self.walks))
        self._entries, self._rows, self._saved_at = {}, [], time.monotonic()

    def finish(self) -> None:
        self.save()
        lines = "".join(f"{reason}\n" for reason in _reasons(self.ledger.table()))
        self.ledger.publish(self.collection.folder / SKIPPED_LOG, lines.encode(errors="replace"))

    def _keep(self, body: bytes, digest: str) -> str:
        name = f"{digest}.gz"
        if name != self._last_raw:  # many statements come in one reply
            (self.raw / name).write_bytes(gzip.compress(body, 6, mtime=0))
            self._last_raw = name
        return name


def _reasons(entries: pa.Table) -> list[str]:
    troubled = entries.filter((pc.field("detail") != "") | (pc.field("cause") != "")).sort_by("key")
    return [
        entry["cause"] or "\n".join(f"{entry['key']}: {line}" for line in entry["detail"].splitlines())
        for entry in troubled.select(["key", "cause", "detail"]).to_pylist()
    ]
