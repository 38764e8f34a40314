"""Files into shards of records."""

from typing import Any

from factsum_ray.corpus.language_files import detection_digest, language_digests
from factsum_ray.corpus.languages import languages
from factsum_ray.corpus.record import RECORD_SCHEMA
from factsum_ray.corpus.sharding import READ_VERSION, data_fingerprint, read_corpus, say_set_aside
from factsum_ray.errors import FactsumError
from factsum_ray.stages.base import Executor, Stage
from factsum_ray.stages.prompt import require_spelling
from factsum_ray.store.location import Location
from factsum_ray.store.shards import Shards


class Read(Stage):
    name, version = "read", READ_VERSION
    settings = ("data",)
    adds = RECORD_SCHEMA.names

    def inputs(self) -> dict[str, str]:
        # A corpus in one language is cleaned by that language's file alone. The others only help to tell it apart.
        codes = [self.recipe.data.language] if self.recipe.data.language else languages()
        return {"data": data_fingerprint(self.job.files), "languages": detection_digest(), **language_digests(codes)}

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        return read_corpus(executor.each, dict(self.job.files), self.recipe.data, folder)

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        splits = result["counts"]["splits"]
        if splits.get("train", 0) < 2:
            raise FactsumError(
                f"the data has {splits.get('train', 0)} training rows with a justification (by split: {splits}). "
                "Name its column with data.columns.justification=NAME, "
                "or use `factsum summarize` for unlabelled reports"
            )
        require_spelling(self.job, result["languages"])
        say_set_aside(result["counts"])
        return {key: result[key] for key in ("counts", "languages", "target_words")}

    def size(self, rows: Shards) -> str:
        files = self.job.files
        return f"{len(files):,} file{'s' * (len(files) > 1)}, {sum(files.values()) / 1e6:,.1f} MB"
