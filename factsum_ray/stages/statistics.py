"""Counts what `report.html` shows of the corpus."""

from typing import Any

from factsum_ray.report.statistics import CorpusStatistics
from factsum_ray.stages.base import Executor, Stage
from factsum_ray.store.location import Location
from factsum_ray.store.runs import STATISTICS
from factsum_ray.store.shards import Shards


class Statistics(Stage):
    name = "statistics"
    reads = ("sentences", "lof", "kept", "tokens_before", "tokens_after")
    uses_language = True

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        (folder / STATISTICS).write_bytes(executor.fold(CorpusStatistics.of, rows).to_json().encode())
        return {}
