"""Turns each extract and justification into the tokens that a trained writer learns from."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import pyarrow as pa

from factsum_ray.seq2seq.prompts import PROMPT_COLUMNS, add_prompts
from factsum_ray.seq2seq.vocabulary import Vocabulary
from factsum_ray.stages.base import Executor, Job, Stage
from factsum_ray.store.location import Location
from factsum_ray.store.models import model_revision, pinned
from factsum_ray.store.runs import TOKENIZER
from factsum_ray.store.shards import Shards
from factsum_ray.writers.registry import writer_class


class ForTrainedWriter(Stage):
    def is_wanted(self) -> bool:
        return writer_class(self.recipe).is_trained


class SaveTokenizer(ForTrainedWriter):
    """Stores the model's tokenizer alone, so that light workers never import transformers."""

    name = "tokenizer"

    def pin(self) -> dict[str, str]:
        return {"model": pinned(self.recipe.train.model)}

    def inputs(self) -> dict[str, str]:
        return {"model": model_revision(self.job.run.manifest["model"])}

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        from factsum_ray.seq2seq.models import load_config, load_tokenizer

        model = self.job.run.manifest["model"]
        load_config(model)
        (folder / TOKENIZER).write_bytes(load_tokenizer(model).backend_tokenizer.to_str().encode())
        return {}

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        require_spelling(self.job, filter(None, [self.recipe.data.language]))
        return {}

    def size(self, rows: Shards) -> str:
        return self.recipe.train.model


def require_spelling(job: Job, languages: Iterable[str]) -> None:
    """Fails if the model that is to be trained cannot spell one of these languages."""
    for language in languages if job.run.has("tokenizer") else ():
        Vocabulary.load(job.run.step("tokenizer", TOKENIZER)).require_language(language, job.recipe.train.model)


class Prompt(ForTrainedWriter):
    name, version = "prompts", 2
    settings, needs = ("prompt",), ("tokenizer",)
    reads, adds = ("sentences", "lof", "kept", "score"), PROMPT_COLUMNS.names
    uses_language = True

    def is_wanted(self) -> bool:
        return super().is_wanted() or self.job.run.has("tokenizer")  # a night compares lengths in the run's tokens

    def setup(self) -> None:
        self.vocabulary = Vocabulary.load(self.job.run.step("tokenizer", TOKENIZER))

    def apply(self, table: pa.Table) -> pa.Table:
        return add_prompts(table, self.vocabulary, self.recipe.prompt)


class CountWords(Stage):
    """Takes the place of `Prompt` for a writer that is not trained. With no tokenizer, lengths are in words."""

    name = "prompts"
    reads, adds = ("sentences", "kept"), ("tokens_before", "tokens_after", "target_length")

    def is_wanted(self) -> bool:
        return not Prompt(self.job).is_wanted()

    def apply(self, table: pa.Table) -> pa.Table:
        rows = table.select(["sentences", "kept", "justification"]).to_pylist()
        columns = (
            [" ".join(row["sentences"]) for row in rows],
            [" ".join(compress(row["sentences"], row["kept"])) for row in rows],
            [row["justification"] for row in rows],
        )
        for name, texts in zip(self.adds, columns, strict=True):
            table = table.append_column(name, pa.array([len(text.split()) for text in texts], pa.int32()))
        return table
