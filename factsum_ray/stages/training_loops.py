"""What each training worker runs: tuning the embedder, or fine-tuning the summariser.

The driver imports this module too, so the functions import torch only when they are called.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from factsum_ray.config import TrainSettings, TuneSettings
from factsum_ray.seq2seq.examples import EXAMPLE_COLUMNS, Examples
from factsum_ray.store.location import Location
from factsum_ray.store.models import model_folder
from factsum_ray.store.shards import Shards
from factsum_ray.store.steps import CURVES

if TYPE_CHECKING:
    from factsum_ray.training.loop import TrainingLoop

VALIDATION_ROWS = 2000  # enough to tell checkpoints apart
RESTART_SECONDS = 30  # about what it takes to start again with fewer workers


class Report(NamedTuple):
    """How a worker speaks to the user. Only the first worker is heard."""

    progress: Callable[[int, int, str], None]  # steps done, steps in all, and a note
    say: Callable[[str], None]


class TooManyWorkers(Exception):
    """Asks the engine to start again with fewer workers. Its arguments are their number and the timings."""


def tune(
    model: str, triplets: Shards, settings: TuneSettings, train: TrainSettings, seed: int,
    folder: Path, checkpoints: Location, report: Report,
) -> dict[str, Any]:  # fmt: skip
    """Saves the tuned embedder in `folder` and returns its accuracy. `train` gives workers and checkpoint_minutes."""
    from factsum_ray.extraction.triplets import TRIPLET_SCHEMA
    from factsum_ray.extraction.tuning import Tuning

    rows, held_out = (
        pa.concat_tables([TRIPLET_SCHEMA.empty_table(), *triplets.only(split).tables(TRIPLET_SCHEMA.names)])
        for split in ("train", "validation")
    )
    tuning = Tuning(str(model_folder(model)), rows, held_out, settings, train, seed)
    accuracy_before = tuning.accuracy()  # before a checkpoint replaces the weights
    log = run_loop(tuning, checkpoints, report)
    if tuning.rank == 0:
        tuning.model.save(str(folder), create_model_card=False)
    return {
        "accuracy_before": accuracy_before,
        "accuracy_after": tuning.accuracy(),
        "triplets": len(rows),
        "held_out_triplets": len(held_out),
        **{key: log[key] for key in ("steps", "workers", "worker_timings", "resumed_at_step")},
    }


def fine_tune(
    prompts: Shards, settings: TrainSettings, seed: int, folder: Path, checkpoints: Location, report: Report
) -> dict[str, Any]:
    """Saves the fine-tuned model in `folder` and returns the log of its training."""
    from factsum_ray.hardware import pick_device
    from factsum_ray.seq2seq.models import load_model, load_tokenizer, save_model
    from factsum_ray.seq2seq.training import Training
    from factsum_ray.training.parallel import gathered

    rows, validation = load_examples(prompts, settings, seed)
    model = load_model(settings.model, pick_device(), settings.dropout)
    training = Training(model, rows, validation, settings, seed)
    # Workers may have different GPUs. One that fell back to the plain path sets the pace, so its path is the one told.
    path = max(gathered(training.objective.path), key=lambda path: bool(path["reason"]))
    if path["reason"]:
        report.say(f"goes on with the plain operations, because {path['reason']}")
    log = run_loop(training, checkpoints, report)
    target_lengths = np.diff(rows.target_edges)
    if training.rank == 0:
        model.generation_config.max_new_tokens = int(target_lengths.max())  # or `generate` stops after 20 tokens
        save_model(model, load_tokenizer(settings.model), folder)
    return log | {"path": path, "median_target_tokens": int(np.median(target_lengths))}


def run_loop(loop: "TrainingLoop", checkpoints: Location, report: Report) -> dict[str, Any]:
    """Trains from the last checkpoint, writing checkpoints and curves, and returns the log."""
    from factsum_ray.training.checkpoints import load_checkpoint, save_checkpoint
    from factsum_ray.training.curves import Curves

    if state := load_checkpoint(checkpoints):
        loop.restore(state)
        del state  # a second copy of the weights
    first_step, curves = loop.log["steps"], Curves(checkpoints.parent / CURVES)
    timings = _require_workers_to_pay(loop) if loop.workers > 1 and not loop.settings.workers else []

    def on_progress(now: dict[str, Any]) -> None:
        note = f"loss {now['loss']:.2f}"
        if "utilisation" in now:
            note += f", {now['tokens_per_second']:,.0f} tokens/s, {now['utilisation']:.0%} utilisation"
        curves.update(loop.curves)
        report.progress(now["step"], now["steps"], note)

    if loop.rank == 0:
        log = loop.run(on_progress, lambda state: save_checkpoint(state, checkpoints))
        curves.replace(loop.curves)
    else:
        log = loop.run()
    return log | {"workers": loop.workers, "worker_timings": timings, "resumed_at_step": first_step}


def _require_workers_to_pay(loop: "TrainingLoop") -> list[dict[str, float]]:
    """The time that a step takes with fewer workers and with all. Raises `TooManyWorkers` if fewer would do."""
    from factsum_ray.training.parallel import workers_that_pay

    seconds = loop.time_workers()
    timings = [{"workers": workers, "seconds": round(taken, 4)} for workers, taken in seconds.items()]
    enough, seconds_left = workers_that_pay(seconds), seconds[loop.workers] * (loop.steps - loop.log["steps"])
    if enough < loop.workers and seconds_left > RESTART_SECONDS:
        raise TooManyWorkers(enough, timings)
    return timings


def load_examples(prompts: Shards, settings: TrainSettings, seed: int) -> tuple[Examples, Examples]:
    """The training rows and the validation rows. `train.rows` limits both."""
    held_out = min(VALIDATION_ROWS, settings.rows or VALIDATION_ROWS)
    return _examples(prompts.only("train"), settings.rows, seed), _examples(prompts.only("validation"), held_out, 0)


def _examples(prompts: Shards, most: int | None, seed: int) -> Examples:
    from factsum_ray.seq2seq.prompts import PROMPT_COLUMNS

    empty = PROMPT_COLUMNS.empty_table().select(EXAMPLE_COLUMNS)
    table = pa.concat_tables([empty, *(part.cast(empty.schema) for part in prompts.tables(EXAMPLE_COLUMNS))])
    if most and most < len(table):
        table = table.take(np.sort(np.random.default_rng(seed).choice(len(table), most, replace=False)))
    return Examples(table)
