"""Fine-tunes the model of a writer that is trained."""

from functools import partial
from typing import Any

from factsum_ray.config import TrainSettings
from factsum_ray.stages import training_loops
from factsum_ray.stages.base import Executor
from factsum_ray.stages.prompt import ForTrainedWriter
from factsum_ray.store.location import Location
from factsum_ray.store.models import model_revision
from factsum_ray.store.shards import Shards
from factsum_ray.training.batches import steps_per_epoch

# The model counts by its revision. The others say how the work is shared out, which changes no batch.
UNHASHED = ("model", "workers", "accelerators", "token_budget", "checkpoint_minutes", "operations")


class Train(ForTrainedWriter):
    name = "train"
    settings = ("seed", *(f"train.{key}" for key in TrainSettings.model_fields if key not in UNHASHED))
    reads = ("source_ids", "hint_edges", "target_ids")

    def inputs(self) -> dict[str, str]:
        return {"model": model_revision(self.job.run.manifest["model"])}

    def require(self, executor: Executor) -> None:
        executor.require_room(self.recipe.train)

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        settings = self.recipe.train.model_copy(update={"model": self.job.run.manifest["model"]})
        loop = partial(training_loops.fine_tune, rows, settings, self.recipe.seed)
        return executor.train(loop, settings, settings.batch_size, folder)

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        return {"training": result}

    def size(self, rows: Shards) -> str:
        settings, available = self.recipe.train, rows.only("train").total
        count = min(available, settings.rows or available)
        return f"{count:,} rows, {settings.epochs * steps_per_epoch(count, settings.batch_size):,} steps"
