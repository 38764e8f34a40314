"""Finds the records whose text or run changed since they were last done, and does them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.config import Recipe
from factsum_ray.corpus.record import OTHER_LANGUAGE, SetAside
from factsum_ray.engine.cluster import Cluster
from factsum_ray.errors import FactsumError
from factsum_ray.nights import batches
from factsum_ray.nights.batches import Batch, Done
from factsum_ray.nights.partitions import SET_ASIDE, Results
from factsum_ray.nights.pins import by_language, run_id
from factsum_ray.nights.similar import Searcher, index_rows, open_index
from factsum_ray.nights.training_data import Learnt
from factsum_ray.sources.collection import CATALOGUE, Collection, collections_in
from factsum_ray.store.ledger import STATE
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run


class Rescorer:
    def __init__(
        self, recipes: Sequence[tuple[Run, Recipe]], corpus: Location, cluster: Cluster, cluster_from: int
    ) -> None:
        self.corpus, self.cluster, self.cluster_from = corpus, cluster, cluster_from
        self.runs = {run_id(run): run for run, _ in recipes}
        self.speakers = {language: run_id(run) for language, run in by_language(list(self.runs.values())).items()}
        self.preparers = {run_id(run): partial(batches.prepare, run, recipe) for run, recipe in recipes}
        self.workers = cache(lambda name: self.preparers[name]())  # a lost race does not load the models again

    def catch_up(self, results: Results, day: str) -> None:
        records = self._catalogue()
        pending = records.filter(
            _is_not_in(records, ["key", "digest", "run"], results.ledger.table(), ["key", "stamp"])
        )
        unspoken = pending.filter(pc.field("run") == "").to_pylist()
        stamps = {row["key"]: f"{row['digest']} " for row in unspoken}
        results.add(day, stamps, {SET_ASIDE: list(self._unspoken(unspoken))})
        if len(pending) == len(unspoken):
            return
        # All claims go in before any is looked up, so that the order of the work does not matter.
        state = results.out / STATE
        index = open_index(state / "claims")
        learnt = {name: Learnt(run, state, index) for name, run in self.runs.items()}
        index.commit(
            index_rows(records.filter(_is_not_in(records, ["key", "digest"], index.table(), ["key", "digest"])))
        )
        searcher = Searcher(index.table())
        with progress.meter("summarize", len(pending) - len(unspoken), "records") as meter:
            for name in self.runs:
                for batch, done in self._work(name, pending.filter(pc.field("run") == name)):
                    if len(done.digests) < sum(map(len, batch.values())):
                        raise FactsumError(f"records are missing from {', '.join(map(str, batch))}: was it edited?")
                    for row in done.rows:
                        row.update(run=name, held_out=learnt[name].is_held_out(row), similar=searcher.earlier(row))
                    stamps = {key: f"{digest} {name}" for key, digest in done.digests.items()}
                    results.add(day, stamps, {name: done.rows, SET_ASIDE: done.set_aside})
                    meter.advance(len(stamps))

    def _catalogue(self) -> pa.Table:
        """Every record of the corpus, with the run that speaks its language. A key is the source and the id."""
        tables = [_within(folder.name, Collection(folder).catalogue.table()) for folder in collections_in(self.corpus)]
        records = pa.concat_tables(tables) if tables else _within("", CATALOGUE.empty_table())
        places = pc.index_in(records["language"], pa.array(list(self.speakers), pa.string()))
        return records.append_column("run", pa.array(self.speakers.values(), pa.string()).take(places).fill_null(""))

    def _unspoken(self, rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        languages = {row["key"]: row["language"] for row in rows}
        for part, keys in self._by_part(rows).items():
            for number, row in enumerate(part.read_json_lines(), 1):
                if row["id"] in keys:
                    detail = f"no pinned run speaks '{languages[keys[row['id']]]}'"
                    yield asdict(SetAside(part.uri, number, OTHER_LANGUAGE, detail, row["id"]))

    def _work(self, name: str, pending: pa.Table) -> Iterator[tuple[Batch, Done]]:
        if not len(pending):
            return iter(())
        from factsum_ray.commands.summarize import rows_at_once
        from factsum_ray.pipeline.nightly import on_cluster

        rows = pending.sort_by("part").select(["key", "id", "part"])

        def in_batches(size: int) -> list[Batch]:
            return [self._by_part(rows[first : first + size].to_pylist()) for first in range(0, len(rows), size)]

        if len(rows) >= self.cluster_from:
            return on_cluster(self.cluster, self.preparers[name], in_batches)
        work: Callable[[Batch], Done] = self.workers(name)
        return ((batch, work(batch)) for batch in in_batches(rows_at_once()))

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
    own = pc.binary_join_element_wise(*table.select(columns).columns, " ")
    others = pc.binary_join_element_wise(*other.select(other_columns).columns, " ")
    return pc.invert(pc.is_in(own, others.combine_chunks()))
