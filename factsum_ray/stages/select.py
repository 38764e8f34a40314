"""Checks each report's candidates, and chooses the summary."""

import pyarrow as pa

from factsum_ray.evaluate.checkers import load_checkers
from factsum_ray.stages.base import Hardware, Stage
from factsum_ray.writers.selection import SUMMARY_COLUMNS, add_summaries


class Select(Stage):
    name, version = "summarize", 2
    settings = ("decode.guard", "decode.verdict")
    reads, adds = ("sentences", "score", "candidates"), SUMMARY_COLUMNS.names
    uses_language = True
    hardware = Hardware(cpu_rows=128)

    def setup(self) -> None:
        self.checkers = load_checkers(self.recipe)

    def apply(self, table: pa.Table) -> pa.Table:
        words = self.job.run.manifest.get("target_words")
        return add_summaries(table, self.recipe, words, self.checkers).drop_columns("candidates")
