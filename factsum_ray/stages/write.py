"""Asks the recipe's writer for each report's candidate summaries."""

from typing import Any

import pyarrow as pa

from factsum_ray.seq2seq.examples import EXAMPLE_COLUMNS
from factsum_ray.stages.base import Hardware, Job, Stage
from factsum_ray.writers.registry import writer_class

MODEL_HARDWARE = Hardware(large_model=True, copies_a_gpu=1, slow_setup=True, cpu_rows=64, gpu_rows=1024)


class Write(Stage):
    name = "decode"
    reads, adds = ("sentences", "kept", "score"), ("candidates",)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.kind = writer_class(job.recipe)
        self.version, self.splits = self.kind.version, job.recipe.decode.splits
        self.settings = ["writer.kind", "decode.splits", *self.kind.settings]
        self.needs = ["train"] if self.kind.is_trained else []
        self.hardware = MODEL_HARDWARE if self.kind.has_model else Hardware(cpu_rows=128)

    def setup(self) -> None:
        self.writer = self.kind(self.recipe, self.job.run)

    def apply(self, table: pa.Table) -> pa.Table:
        texts = self.writer.candidates(table)
        # Arrow would split a bare text into letters.
        if len(texts) != len(table) or any(isinstance(row, str) for row in texts):
            raise TypeError(f"{self.kind.__name__}.candidates must return one list of texts for each report")
        candidates = pa.array(texts, pa.list_(pa.string()))
        tokens = [column for column in EXAMPLE_COLUMNS if column in table.column_names]
        return table.drop_columns(tokens).append_column("candidates", candidates)

    def notes(self) -> dict[str, Any]:
        return self.writer.notes()

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        return {"decoding": result}
