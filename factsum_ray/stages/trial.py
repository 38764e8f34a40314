"""Decides on validation rows whether a run ships its trained model's summaries or the extractive drafts."""

from itertools import accumulate
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.evaluate.run_metrics import gain_over_draft
from factsum_ray.extraction.draft import ONE_SENTENCE_WORDS
from factsum_ray.stages.base import Chain, Executor, Job
from factsum_ray.stages.prompt import ForTrainedWriter
from factsum_ray.stages.score import Score
from factsum_ray.stages.select import Select
from factsum_ray.stages.write import Write
from factsum_ray.store.location import Location
from factsum_ray.store.shards import Shards
from factsum_ray.writers.registry import always_ships_model

TRIAL_ROWS = 200  # more would take as long as decoding the test split


class TryModel(ForTrainedWriter):
    name = "trial"
    reads, splits = ("source_ids", "justification"), ("validation",)
    uses_language = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.chain = Chain([Write(job), Select(job), Score(job)], self.name)
        self.version, self.needs = self.chain.version, [step for step in self.chain.needs if step != self.name]
        self.settings = [key for key in self.chain.settings if key != "decode.splits"]

    def is_wanted(self) -> bool:
        return super().is_wanted() and not always_ships_model(self.recipe)

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        learnt = self.job.run.manifest
        if not learnt["has_claims"] and learnt["target_words"] <= ONE_SENTENCE_WORDS:
            return {}  # headlines keep their model
        rows = _first(rows)
        executor.transform(self.chain, rows, folder)
        scores = list(rows.at(folder).tables())
        return {"rows": rows.total} | (gain_over_draft(pa.concat_tables(scores)) if scores else {})

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        if not result:
            return {}
        # A model that wins by chance would replace the report's own sentences with garbled ones.
        uses_model, cause = result.get("low", 0) > 0, "there are too few validation rows to compare on"
        if "gain" in result:
            cause = "the model's gain on {rows:,} validation rows is {gain:+.1f} (95% interval from {low:+.1f})"
        progress.say(
            f"trial: ships {'the model' if uses_model else 'the extractive drafts'}, since {cause.format(**result)}"
        )
        return {"trial": result, "uses_model": uses_model}

    def size(self, rows: Shards) -> str:
        return super().size(_first(rows))


def _first(rows: Shards) -> Shards:
    """The first shards that hold `TRIAL_ROWS` between them."""
    counts = rows.counts()
    before = accumulate(counts.values(), initial=0)
    return rows.part([name for name, earlier in zip(counts, before, strict=False) if earlier < TRIAL_ROWS])
