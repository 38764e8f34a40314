"""Counts what `report.html` shows of the corpus, and learns how its justifications open."""

from typing import Any

from factsum_ray.report.statistics import CorpusStatistics
from factsum_ray.stages.base import Executor, Stage
from factsum_ray.store.location import Location
from factsum_ray.store.runs import STATISTICS
from factsum_ray.store.shards import Shards


class Statistics(Stage):
    name, version = "statistics", 2
    reads = ("sentences", "lof", "kept", "tokens_before", "tokens_after")
    uses_language = True

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        statistics = executor.fold(CorpusStatistics.of, rows)
        (folder / STATISTICS).write_bytes(statistics.to_json().encode())
        totals = statistics.totals
        return {
            "has_claims": totals["claims"] > 0,
            "claim_line": 2 * totals["claim_lines"] >= totals["training_claims"],
        }

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        return result
