"""`factsum scrape`: crawls each address of a source in turn. If one fails, the others are still crawled."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.arguments import Place
from factsum_ray.errors import FactsumError, SourcesFailed
from factsum_ray.sources import SOURCES
from factsum_ray.sources.client import Client, site_of
from factsum_ray.sources.intake import SAVE_ENTRIES, SAVE_SECONDS, SKIPPED, Intake, LimitReached, Tally
from factsum_ray.sources.options import CrawlOptions
from factsum_ray.store.ledger import STATE, Conflict
from factsum_ray.store.location import Location

CRAWLERS = {name: import_module(f"factsum_ray.sources.{name}").Crawler for name in SOURCES}
MOST_FAILURES_SHOWN = 20  # of a source


def scrape_source(name: str, addresses: list[str], out: Place, reparse: bool, given: dict[str, Any]) -> dict[str, Any]:
    if name not in CRAWLERS:
        raise FactsumError(f"unknown source '{name}': the known ones are {', '.join(CRAWLERS)}")
    options = CrawlOptions.of(given)
    starts = [] if reparse else starts_of(name, addresses)
    corpus = Location.for_results(out)
    corpus.require_swaps()
    tally = _reparse(name, corpus, options) if reparse else crawl(name, starts, corpus, options)
    result = {kind: tally.counts[kind] for kind in ("new", "changed", SKIPPED)} | {"failures": tally.failures}
    if tally.failures:
        raise SourcesFailed(result)
    return result


def starts_of(name: str, addresses: Sequence[str]) -> list[str]:
    starts = [address or CRAWLERS[name].home for address in addresses or [""]]
    if not all(starts):
        raise FactsumError(f"{name} needs an address: a feed, a sitemap, a page, or a file that lists addresses")
    return list(dict.fromkeys(start if site_of(start) else Location.of(start).uri for start in starts))


def crawl(name: str, starts: Sequence[str], corpus: Location, options: CrawlOptions) -> Tally:
    client = Client(options.delay, options.timeout, options.contact)
    client.allow([*starts, *(host if "://" in host else f"https://{host}" for host in options.allow)])

    def gather(intake: Intake, start: str) -> None:
        CRAWLERS[name](intake, client).gather(start)
        intake.require_fact_checks()

    with client.http:
        return gather_each(corpus / name, starts, gather, options, lambda: client.slowest)


def gather_each(
    folder: Location,
    starts: Sequence[str],
    gather: Callable[[Intake, str], None],
    options: CrawlOptions,
    delay: Callable[[], float] = lambda: 0,
) -> Tally:
    tally = Tally()
    with progress.meter(folder.name, unit="taken") as meter:
        while True:
            try:
                tally.failures.clear()
                _gather(Intake(folder, options, tally, meter), starts, gather)
                break
            except Conflict:
                progress.say(f"{folder.name}: another run is at work here, so this one waits for it")
                _wait_until_idle(folder, min(SAVE_ENTRIES * delay(), SAVE_SECONDS) + delay() + 1)
            except (FactsumError, OSError) as error:
                tally.failures.append(str(error))
                break
    if len(more := tally.failures[MOST_FAILURES_SHOWN:]) > 1:
        tally.failures[MOST_FAILURES_SHOWN:] = [f"and {len(more):,} more, of which the last is: {more[-1]}"]
    tally.failures = [f"{folder.name}: {failure}" for failure in tally.failures]
    counts = tally.counts
    progress.say(f"{folder.name}: {counts['new']:,} new, {counts['changed']:,} changed, {counts[SKIPPED]:,} skipped")
    return tally


def _gather(intake: Intake, starts: Sequence[str], gather: Callable[[Intake, str], None]) -> None:
    for start in starts:
        intake.begin(start)
        try:
            gather(intake, start)
        except LimitReached:
            progress.say(f"{start}: stopped at the limit; the same command goes on from here")
            break
        except (FactsumError, OSError) as error:
            intake.tally.failures.append(str(error) if str(error).startswith(start) else f"{start}: {error}")
    intake.finish()


def _wait_until_idle(folder: Location, seconds: float) -> None:
    """Waits until the other crawl stops saving. Two at once would exceed the site's request rate."""
    head, tag = folder / STATE / "entries" / "head.json", None
    while True:
        time.sleep(seconds)
        if tag == (tag := head.read_version()[1]):
            return


def _reparse(name: str, corpus: Location, options: CrawlOptions) -> Tally:
    def gather(intake: Intake, _: str) -> None:
        entries = intake.entries(pc.field("raw") != "").sort_by([("fetched", "ascending"), ("raw", "ascending")])
        if not len(entries):
            raise FactsumError(f"{corpus} holds no replies to parse")
        client, raw = Client(options.delay, options.timeout), ""  # with no site allowed, it can fetch nothing
        with client.http:
            crawler = CRAWLERS[name](intake, client)
            for entry in entries.to_pylist():
                if entry["raw"] != raw:  # many statements come in one reply
                    intake.save_if_due()
                    raw, reply = entry["raw"], intake.kept_reply(entry)
                intake.take(entry["key"], reply, partial(crawler.parse, entry["key"], reply))
                intake.meter.advance(1)

    return gather_each(corpus / name, [""], gather, options)
