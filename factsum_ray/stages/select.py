"""Checks each report's candidates, and chooses the summary."""

import pyarrow as pa

from factsum_ray.evaluate.checkers import Checker
from factsum_ray.evaluate.support import is_tried_for
from factsum_ray.stages.base import Hardware, Job, Stage
from factsum_ray.store.models import pinned
from factsum_ray.writers.base import Writer
from factsum_ray.writers.registry import always_ships_model, writer_class
from factsum_ray.writers.selection import SUMMARY_COLUMNS, Style, add_summaries


class Select(Stage):
    name, version = "summarize", 2
    settings = ("decode.guard", "decode.verdict", "draft", "check")
    reads, adds = ("sentences", "score", "candidates"), SUMMARY_COLUMNS.names
    uses_language = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        writer, recipe = writer_class(job.recipe), job.recipe
        self.has_writer = writer is not Writer
        self.is_on_trial = writer.is_trained and not always_ships_model(recipe)
        self.needs = ["statistics", *["trial"] * self.is_on_trial]
        # Extractive drafts need no entailment model.
        self.loads_model = self.has_writer and is_tried_for(recipe.data.language or "en", recipe.check)
        self.hardware = Hardware(copies_a_gpu=4 * self.loads_model, slow_setup=self.loads_model, cpu_rows=128)

    def pin(self) -> dict[str, str]:
        return {"checker": pinned(self.recipe.check.model or "") if self.loads_model else ""}

    def setup(self) -> None:
        self.checker = Checker(self.recipe.check)

    def apply(self, table: pa.Table) -> pa.Table:
        learnt = self.job.run.manifest  # without a run, or with one of release 0.2, the defaults serve
        uses_model = learnt.get("uses_model", True) if self.is_on_trial else self.has_writer
        style = Style(learnt.get("target_words"), learnt.get("claim_line", True), uses_model)
        return add_summaries(table, self.recipe, style, self.checker).drop_columns("candidates")
