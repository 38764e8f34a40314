"""`factsum nightly`, from its arguments to the partition."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, date, datetime
from typing import Any, TypeVar

from factsum_ray import progress
from factsum_ray.arguments import Place, Source, is_setting
from factsum_ray.commands.rescore import Rescorer
from factsum_ray.commands.summarize import open_job
from factsum_ray.config import DataSettings
from factsum_ray.corpus.inputs import SAVED_TABLES
from factsum_ray.corpus.sharding import save_tables
from factsum_ray.engine.cluster import Cluster
from factsum_ray.errors import FactsumError, SourcesFailed
from factsum_ray.nights.drift import expectations
from factsum_ray.nights.partitions import NIGHTS, REPORT, SET_ASIDE, Results
from factsum_ray.nights.pins import choose_runs, run_id
from factsum_ray.sources.collection import collections_in
from factsum_ray.sources.folders import FolderReader
from factsum_ray.sources.intake import Intake, Tally
from factsum_ray.sources.options import CrawlOptions
from factsum_ray.sources.scraping import CRAWLERS, crawl, gather_each, starts_of
from factsum_ray.store.ledger import Conflict
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run

FILES = "files"  # the part of the corpus that folders fill

Outcome = TypeVar("Outcome")


def run_night(
    inputs: Sequence[Source],
    given_runs: Sequence[Any],
    out: Place | None,
    corpus: Place | None,
    day: str | None,
    cluster_from: int,
    given_options: dict[str, Any],
) -> dict[str, Any]:
    words = [os.fspath(word) for word in inputs if isinstance(word, str | os.PathLike)]
    tables = [table for table in inputs if not isinstance(table, str | os.PathLike)]
    (sources, folders, settings), options, day = _sort_words(words), CrawlOptions.of(given_options), _day(day)
    home = Location.for_results(out or f"{os.environ.get('FACTSUM_OUT', '').rstrip('/') or '~/factsum-runs'}/nightly")
    store = Location.for_results(corpus) if corpus else home / "corpus"
    home.require_swaps()
    store.require_swaps()
    if not sources and not folders and not tables and os.environ.get("FACTSUM_DATA"):
        folders = [Location.of(os.environ["FACTSUM_DATA"]).uri]
    if not sources and not folders and not tables and not collections_in(store):
        raise FactsumError(f"no input: name a source or a folder, or a --corpus that was scraped ({store} is none)")
    if inside := [folder for folder in folders if folder == home.uri or f"{folder}/".startswith(f"{store}/")]:
        raise FactsumError(f"{inside[0]} is the job's own folder, not one of new files")
    runs = _retry_on_conflict(home, lambda results: choose_runs(given_runs, results.ledger.notes.get("pinned", [])))
    # The corpus has the record's own column names, whatever the files had.
    jobs = [open_job(run, [*settings, "data.columns={}"]) for run in runs]
    expected = {run_id(run): expectations(run) for run in runs}

    tallies = [crawl(name, starts, store, options) for name, starts in sources.items()]
    if folders or tables:
        reading = open_job(runs[0], ["data.language=null", *settings]).recipe.data
        with tempfile.TemporaryDirectory() as scratch:
            saved = [file.uri for table in tables for file in save_tables(table, Location.of(scratch) / SAVED_TABLES)]
            results = [home, *(run.out for run in runs)]
            tallies.append(_read_folders([*folders, *saved], reading, store, results, options))

    with Cluster() as cluster:
        rescorer = Rescorer(jobs, store, cluster, cluster_from)

        def finish(results: Results) -> None:
            _pin(results, runs, expected)
            _note_sources(results, day, tallies)
            rescorer.catch_up(results, day)
            for unwritten in results.unwritten:  # an earlier night's too, if it was killed
                results.write(unwritten)

        _retry_on_conflict(home, finish)
    return _conclude(home / NIGHTS / day, [failure for tally in tallies for failure in tally.failures])


def _sort_words(words: Sequence[str]) -> tuple[dict[str, list[str]], list[str], list[str]]:
    sources, folders, settings = dict[str, list[str]](), [], []
    for word in words:
        name, _, address = word.partition("=")
        if name in CRAWLERS:
            sources.setdefault(name, []).append(address)
        elif is_setting(word):
            settings.append(word)
        else:
            folders.append(Location.of(word).uri)
    return {name: starts_of(name, addresses) for name, addresses in sources.items()}, folders, settings


def _day(given: str | None) -> str:
    try:
        return (date.fromisoformat(str(given)) if given else datetime.now(UTC).date()).isoformat()
    except ValueError:
        raise FactsumError(f"--date {given}: write it as YYYY-MM-DD") from None


def _read_folders(
    folders: list[str], settings: DataSettings, corpus: Location, results: list[Location], options: CrawlOptions
) -> Tally:
    def gather(intake: Intake, start: str) -> None:
        FolderReader(intake, settings, [corpus, *results]).gather(start)

    return gather_each(corpus / FILES, folders, gather, options)


def _retry_on_conflict(home: Location, work: Callable[[Results], Outcome]) -> Outcome:
    """The result of `work`, which starts again from the new state whenever another job commits first."""
    while True:
        try:
            return work(Results(home))
        except Conflict:
            progress.say("another run is at work here, so this one looks again at what is left")


def _pin(results: Results, runs: list[Run], expected: dict[str, Any]) -> None:
    for run in runs:
        run.keep()
    notes = results.ledger.notes
    results.ledger.commit(pinned=[run.kept.uri for run in runs], expected=notes.get("expected", {}) | expected)


def _note_sources(results: Results, day: str, tallies: list[Tally]) -> None:
    listed = {tuple(row.values()) for row in results.set_aside(day)}
    rows = {tuple((row := asdict(entry)).values()): row for tally in tallies for entry in tally.set_aside}
    failures = [failure for tally in tallies for failure in tally.failures]
    results.add(day, {}, {SET_ASIDE: [row for key, row in rows.items() if key not in listed]}, failures=failures)


def _conclude(folder: Location, failures: list[str]) -> dict[str, Any]:
    report = (folder / REPORT).read_json() | {"folder": folder.uri, "failures": failures}
    progress.say(f"{folder}: {report['records']:,} summaries, {report['set_aside']:,} set aside")
    for name, run in report["runs"].items():
        if run["drifted"]:
            progress.say(f"run {name}: unlike its training in {', '.join(run['drifted'])}")
    if failures:
        raise SourcesFailed(report)
    return dict(report)
