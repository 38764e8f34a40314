"""`factsum extract` and `summarize`: a finished run's models, or the bundled ranker, applied to new reports."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Place, Source
from factsum_ray.config import Recipe
from factsum_ray.corpus.reading import usable_records
from factsum_ray.corpus.record import ROW_SCHEMA
from factsum_ray.engine.executor import Engine, in_memory
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.results import result_rows
from factsum_ray.grouping import within_budget
from factsum_ray.stages.base import Chain, Job
from factsum_ray.stages.cut import Cut
from factsum_ray.stages.order import stages_for_new_reports
from factsum_ray.store.runs import Run
from factsum_ray.writers.registry import always_ships_model, writer_class

ROWS_AT_ONCE = 64  # unless a stage asks for another number
# The rest of a run's settings are built into its threshold and its models.
OPEN_IN_A_RUN = ("data.", "writer.", "decode.", "draft.", "check.", "extract.precision", "seed")
OPEN_WITHOUT_A_RUN = ("data.", "writer.", "extract.", "draft.", "check.", "decode.verdict", "seed")


def extract_rows(source: Source, settings: Iterable[str], run: Place | Run | None) -> Iterator[dict[str, Any]]:
    return _rows(source, Chain(stages_for_new_reports(open_job(run, settings), last=Cut)))


def summary_rows(source: Source, settings: Iterable[str], run: Place | Run | None) -> Iterator[dict[str, Any]]:
    return _rows(source, summarising_stages(run, settings))


def summarising_stages(run: Place | Run | None, settings: Iterable[str]) -> Chain:
    """The stages from records to summaries. Their models are not loaded yet."""
    # The bundled ranker learnt from static vectors, which also need no model to be loaded.
    defaults = ["extract.vectors=static"] if run is None else []
    return Chain(stages_for_new_reports(open_job(run, [*defaults, *settings])))


def open_job(run: Place | Run | None, settings: Iterable[str]) -> Job:
    if run is None:
        run, recipe = Run.blank(), Recipe().override(["writer.kind=extractive", *settings], only=OPEN_WITHOUT_A_RUN)
    else:
        run = run if isinstance(run, Run) else Run.open(run)
        # New files have their own columns, and a model that learnt one language is given no other.
        languages = run.manifest["languages"]
        new_data = ["data.columns={}", f"data.language={languages[0] if len(languages) == 1 else 'null'}"]
        recipe = run.recipe.override([*new_data, *settings], only=OPEN_IN_A_RUN)
        lost_its_trial = writer_class(recipe).is_trained and not run.manifest.get("uses_model", True)
        if lost_its_trial and not always_ships_model(recipe):
            recipe = recipe.override(["writer.kind=extractive"])  # so the model is not even loaded
    if writer_class(recipe).is_trained and not run.has("train"):
        raise FactsumError(f"writer.kind={recipe.writer.kind} needs a run that trained a model: give one with --run")
    return Job(recipe, run)


def _rows(source: Source, chain: Chain) -> Iterator[dict[str, Any]]:
    chain.setup()
    tables = in_memory(chain.stages, _tables(source, chain))
    return (row for table in tables for row in result_rows(table))


def _tables(source: Source, chain: Chain) -> Iterator[pa.Table]:
    at_once = Engine().rows_at_once(chain.hardware) or ROWS_AT_ONCE
    with progress.meter("reports") as meter:
        for records in within_budget(usable_records(source, chain.recipe.data), at_once):
            yield pa.Table.from_pylist(records, ROW_SCHEMA)
            meter.advance(len(records))
