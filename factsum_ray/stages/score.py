"""Scores each summary beside the baselines, and sums the scores up as `metrics.json`."""

from typing import Any

import pyarrow as pa

from factsum_ray.evaluate.metrics import default_metrics
from factsum_ray.evaluate.run_metrics import score_table, summarise_scores
from factsum_ray.seq2seq.vocabulary import Vocabulary
from factsum_ray.stages.base import Executor, Hardware, Stage
from factsum_ray.store.location import Location
from factsum_ray.store.runs import METRICS, TOKENIZER
from factsum_ray.store.shards import Shards


class Score(Stage):
    name, version = "score", 2
    settings = ("score", "seed")
    needs = ("statistics",)
    reads = ("summary", "model_summary", "extractive", "claim_line", "shipped", "evidence", "flags", "target_length")
    uses_language = True
    hardware = Hardware(cpu_rows=128)

    def setup(self) -> None:
        run = self.job.run
        self.vocabulary = Vocabulary.load(run.step("tokenizer", TOKENIZER)) if run.has("tokenizer") else None

    def apply(self, table: pa.Table) -> pa.Table:
        manifest, summaries = self.job.run.manifest, table["summary"].to_pylist()
        tokens = self.vocabulary.encode(summaries) if self.vocabulary else map(str.split, summaries)
        table = table.append_column("summary_length", pa.array(map(len, tokens), pa.int32()))
        metrics = self.recipe.score.metrics or default_metrics(manifest["languages"], manifest["has_claims"])
        return score_table(table, metrics, manifest["target_words"], self.recipe.seed)

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        executor.transform(self, rows, folder)
        scores, recipe = list(rows.at(folder).tables()), self.recipe
        metrics = summarise_scores(pa.concat_tables(scores), recipe.score.resamples, recipe.seed) if scores else {}
        (folder / METRICS).write_json(metrics)
        return {}
