"""Finds the LOF threshold and trains the ranker, then cuts and ranks each report's sentences with them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.extraction.cut import ScoreCounts, apply_cut, count_scores, find_threshold
from factsum_ray.extraction.ranker import Ranker, bundled_ranker, train_ranker
from factsum_ray.stages.base import Executor, Hardware, Stage
from factsum_ray.store.location import Location
from factsum_ray.store.runs import RANKER
from factsum_ray.store.shards import Shards


class FindThreshold(Stage):
    name = "threshold"
    settings = ("extract.percent", "extract.threshold_from")
    reads = ("lof",)

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        rows = rows.only("train") if self.recipe.extract.threshold_from == "train" else rows
        return {"threshold": find_threshold(executor.fold(count_scores, rows, ["lof"]), self.recipe.extract.percent)}

    def run_in_memory(self, tables: Sequence[pa.Table]) -> dict[str, Any]:
        return {"threshold": find_threshold(sum(map(count_scores, tables), ScoreCounts()), self.recipe.extract.percent)}

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        return result


class TrainRanker(Stage):
    name, version = "ranker", 2
    settings = ("seed",)
    reads, splits = ("sentences", "lof", "features", "justification"), ("train",)
    uses_language = True

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        seed = self.recipe.seed

        def learn(file: Location) -> None:
            file.write_bytes(train_ranker(rows.tables(), seed).to_bytes())

        with progress.meter("ranker"):
            list(executor.each(lambda: learn, [folder / RANKER]))
        return {}


class Cut(Stage):
    name, stored = "cut", False
    settings, needs = ("extract.cut",), ("threshold", "ranker")
    reads, adds = ("sentences", "lof", "features"), ("kept", "score")
    uses_language = True
    hardware = Hardware(cpu_rows=512)

    def setup(self) -> None:
        run = self.job.run
        self.ranker = (
            Ranker.from_bytes(run.step("ranker", RANKER).read_bytes()) if run.has("ranker") else bundled_ranker()
        )

    def apply(self, table: pa.Table) -> pa.Table:
        run = self.job.run
        cut = apply_cut(table, run.manifest["threshold"], self.recipe.extract, self.recipe.seed)
        # The model must learn from extracts that are no better than those of new reports.
        return self.ranker.score(cut, out_of_fold=run.is_under_way).drop_columns("features")
