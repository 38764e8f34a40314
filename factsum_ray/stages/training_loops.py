"""What each Ray Train worker runs: tuning the embedder, or fine-tuning the summariser."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from factsum_ray.config import TrainSettings, TuneSettings
from factsum_ray.engine.workers import Report
from factsum_ray.seq2seq.examples import EXAMPLE_COLUMNS, Examples
from factsum_ray.store.location import Location
from factsum_ray.store.models import model_folder
from factsum_ray.store.shards import Shards

VALIDATION_ROWS = 2000  # enough to tell checkpoints apart


def tune(
    model: str, triplets: Shards, settings: TuneSettings, seed: int, folder: Path, _: Location, report: Report
) -> dict[str, Any]:
    from factsum_ray.extraction.triplets import TRIPLET_SCHEMA
    from factsum_ray.extraction.tuning import tune_embedder

    training, held_out = (
        pa.concat_tables([TRIPLET_SCHEMA.empty_table(), *triplets.only(split).tables(TRIPLET_SCHEMA.names)])
        for split in ("train", "validation")
    )
    source = str(model_folder(model))
    return tune_embedder(
        source, training, held_out, settings, seed, folder, lambda done, total: report(done, total, "")
    )


def fine_tune(
    prompts: Shards, settings: TrainSettings, seed: int, folder: Path, checkpoints: Location, report: Report
) -> dict[str, Any]:
    from factsum_ray.hardware import pick_device
    from factsum_ray.seq2seq.checkpoints import load_checkpoint, save_checkpoint
    from factsum_ray.seq2seq.models import load_model, load_tokenizer, save_model
    from factsum_ray.seq2seq.training import Training

    rows, validation = load_examples(prompts, settings, seed)
    model = load_model(settings.model, pick_device(), settings.dropout)
    training = Training(model, rows, validation, settings, seed)
    if state := load_checkpoint(checkpoints):
        training.restore(state)
        del state  # a second copy of the weights

    def on_progress(now: dict[str, Any]) -> None:
        note = f"loss {now['loss']:.2f}, {now['tokens_per_second']:,.0f} tokens/s, {now['utilisation']:.0%} utilisation"
        report(now["step"], now["steps"], note)

    def on_checkpoint(state: dict[str, Any]) -> None:
        if training.rank == 0:
            save_checkpoint(state, checkpoints)

    first_step = training.log["steps"]
    log = training.run(on_progress, on_checkpoint)
    if training.rank == 0:
        save_model(model, load_tokenizer(settings.model), folder)
    typical = int(np.median(np.diff(rows.target_edges)))
    return log | {"workers": training.workers, "resumed_at_step": first_step, "median_target_tokens": typical}


def load_examples(prompts: Shards, settings: TrainSettings, seed: int) -> tuple[Examples, Examples]:
    """The training rows, and no more validation rows than those."""
    held_out = min(VALIDATION_ROWS, settings.rows or VALIDATION_ROWS)
    return _examples(prompts.only("train"), settings.rows, seed), _examples(prompts.only("validation"), held_out, 0)


def _examples(prompts: Shards, most: int | None, seed: int) -> Examples:
    from factsum_ray.seq2seq.prompts import PROMPT_COLUMNS

    empty = PROMPT_COLUMNS.empty_table().select(EXAMPLE_COLUMNS)
    table = pa.concat_tables([empty, *(part.cast(empty.schema) for part in prompts.tables(EXAMPLE_COLUMNS))])
    if most and most < len(table):
        table = table.take(np.sort(np.random.default_rng(seed).choice(len(table), most, replace=False)))
    return Examples(table)
