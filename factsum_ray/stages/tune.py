"""For `extract.vectors=sbert-tuned`: mines triplets of sentences, and tunes the embedder on them."""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.extraction.triplets import mine_triplets
from factsum_ray.extraction.vectors import load_vectors
from factsum_ray.stages import training_loops
from factsum_ray.stages.base import Executor, Hardware, Stage
from factsum_ray.stages.embed import EMBEDDERS_A_GPU
from factsum_ray.store.location import Location
from factsum_ray.store.models import model_revision
from factsum_ray.store.shards import Shards

SPLITS = ("train", "validation")  # the validation split's triplets only measure accuracy


class MineTriplets(Stage):
    name = "triplets"
    settings = ("seed", "extract.precision")
    reads, splits = ("report", "justification", "split"), SPLITS
    uses_language = True
    hardware = Hardware(copies_a_gpu=EMBEDDERS_A_GPU, slow_setup=True)

    def is_wanted(self) -> bool:
        return self.recipe.extract.vectors == "sbert-tuned"

    def inputs(self) -> dict[str, str]:
        return {"embedder": model_revision(self.job.run.manifest["embedder"])}

    def setup(self) -> None:
        settings = self.recipe.extract.model_copy(update={"model": self.job.run.manifest["embedder"]})
        self.vectors = load_vectors(settings, self.recipe.seed)

    def apply(self, table: pa.Table) -> pa.Table:
        parts = []
        for split in SPLITS:
            triplets = mine_triplets(table.filter(pc.field("split") == split), self.vectors, self.recipe.seed)
            parts.append(triplets.append_column("split", pa.repeat(split, len(triplets))))
        return pa.concat_tables(parts)


class TuneEmbedder(Stage):
    name, version = "tune", 2
    settings, needs = ("seed", "extract.tune"), ("triplets",)
    splits = SPLITS

    def is_wanted(self) -> bool:
        return self.recipe.extract.vectors == "sbert-tuned"

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        run, settings, train = self.job.run, self.recipe.extract.tune, self.recipe.train
        triplets = rows.at(run.step("triplets"))
        loop = partial(training_loops.tune, run.manifest["embedder"], triplets, settings, train, self.recipe.seed)
        return executor.train(loop, train, settings.batch_size, folder)

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        return {"tuning": result}
