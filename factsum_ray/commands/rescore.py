"""Summarises the records that are new, or whose text or run changed since their last summary."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.commands.rescore_batches import Batch, Done, batch_summariser
from factsum_ray.commands.summarize import ROWS_AT_ONCE
from factsum_ray.corpus.record import OTHER_LANGUAGE, SetAside
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.executor import Engine
from factsum_ray.errors import FactsumError
from factsum_ray.grouping import within_budget
from factsum_ray.nights.partitions import SET_ASIDE, Results
from factsum_ray.nights.pins import by_language, run_id
from factsum_ray.nights.similar import INDEX, Searcher, index_rows
from factsum_ray.nights.training_data import Learnt
from factsum_ray.sources.collection import CATALOGUE, Collection, collections_in
from factsum_ray.stages.base import Chain, Job
from factsum_ray.stages.order import stages_for_new_reports
from factsum_ray.store.ledger import STATE, Ledger
from factsum_ray.store.location import Location


class Rescorer:
    def __init__(self, jobs: Sequence[Job], corpus: Location, cluster: Cluster, cluster_from: int) -> None:
        self.corpus, self.cluster, self.cluster_from = corpus, cluster, cluster_from
        self.jobs = {run_id(job.run): job for job in jobs}
        self.run_by_language = {
            language: run_id(run) for language, run in by_language([job.run for job in jobs]).items()
        }
        self.loaded = cache(lambda name: batch_summariser(self.jobs[name]))  # a retry does not load models again

    def catch_up(self, results: Results, day: str) -> None:
        records = self._catalogue()
        pending = records.filter(
            _is_not_in(records, ["key", "digest", "run"], results.ledger.table(), ["key", "stamp"])
        )
        without_run = pending.filter(pc.field("run") == "").to_pylist()
        stamps = {row["key"]: f"{row['digest']} " for row in without_run}
        results.add(day, stamps, {SET_ASIDE: list(self._set_aside_languages(without_run))})
        if len(pending) == len(without_run):
            return
        # All claims go in before any is looked up, so that the order of the work does not matter.
        state = results.out / STATE
        index = Ledger(state / "claims", INDEX)
        learnt = {name: Learnt(job.run, state, index) for name, job in self.jobs.items()}
        index.commit(
            index_rows(records.filter(_is_not_in(records, ["key", "digest"], index.table(), ["key", "digest"])))
        )
        searcher = Searcher(index.table())
        with progress.meter("summarize", len(pending) - len(without_run), "records") as meter:
            for name in self.jobs:
                for batch, done in self._work(name, pending.filter(pc.field("run") == name)):
                    if len(done.digests) < sum(map(len, batch.values())):
                        raise FactsumError(f"records are missing from {', '.join(map(str, batch))}: was it edited?")
                    for row in done.rows:
                        row.update(run=name, held_out=learnt[name].is_held_out(row), similar=searcher.earlier(row))
                    stamps = {key: f"{digest} {name}" for key, digest in done.digests.items()}
                    results.add(day, stamps, {name: done.rows, SET_ASIDE: done.set_aside})
                    meter.advance(len(stamps))

    def _catalogue(self) -> pa.Table:
        """Every record of the corpus, with the run for its language. A key is the source and the id."""
        tables = [_within(folder.name, Collection(folder).catalogue.table()) for folder in collections_in(self.corpus)]
        records = pa.concat_tables(tables) if tables else _within("", CATALOGUE.empty_table())
        places = pc.index_in(records["language"], pa.array(list(self.run_by_language), pa.string()))
        return records.append_column(
            "run", pa.array(self.run_by_language.values(), pa.string()).take(places).fill_null("")
        )

    def _set_aside_languages(self, rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        languages = {row["key"]: row["language"] for row in rows}
        for part, keys in self._by_part(rows).items():
            for number, row in enumerate(part.read_json_lines(), 1):
                if row["id"] in keys:
                    detail = f"no pinned run speaks '{languages[keys[row['id']]]}'"
                    yield asdict(SetAside(part.uri, number, OTHER_LANGUAGE, detail, row["id"]))

    def _work(self, name: str, pending: pa.Table) -> Iterator[tuple[Batch, Done]]:
        if not len(pending):
            return iter(())
        job, rows = self.jobs[name], pending.sort_by("part").select(["key", "id", "part"]).to_pylist()
        engine = Engine.for_work(self.cluster, len(rows), self.cluster_from)
        hardware = Chain(stages_for_new_reports(job)).hardware
        batches = list(map(self._by_part, within_budget(rows, engine.rows_at_once(hardware) or ROWS_AT_ONCE)))
        return engine.each(
            partial(batch_summariser, job) if engine.cluster else partial(self.loaded, name), batches, hardware
        )

    def _by_part(self, rows: list[dict[str, Any]]) -> Batch:
        parts: Batch = {}
        for row in rows:
            parts.setdefault(self.corpus / row["part"], {})[row["id"]] = row["key"]
        return parts


def _within(source: str, catalogue: pa.Table) -> pa.Table:
    table = catalogue.rename_columns({"key": "id"}).drop_columns("part")
    for name in ("key", "part"):
        table = table.append_column(name, pc.binary_join_element_wise(source, catalogue[name], "/"))
    return table


def _is_not_in(table: pa.Table, columns: list[str], other: pa.Table, other_columns: list[str]) -> pa.ChunkedArray:
    values = pc.binary_join_element_wise(*table.select(columns).columns, " ")
    others = pc.binary_join_element_wise(*other.select(other_columns).columns, " ")
    return pc.invert(pc.is_in(values, others.combine_chunks()))
