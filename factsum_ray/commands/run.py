"""`factsum run`: does the steps of a recipe, and leaves the results at the top of `--out`."""

import os
import platform
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Place, Source, version
from factsum_ray.config import Recipe
from factsum_ray.corpus.record import SPLITS
from factsum_ray.corpus.sharding import SET_ASIDE, input_files
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.executor import Engine
from factsum_ray.engine.steps import Steps
from factsum_ray.errors import FactsumError, resumable
from factsum_ray.evaluate.results import result_rows
from factsum_ray.report.statistics import CorpusStatistics
from factsum_ray.stages.base import Job
from factsum_ray.stages.order import stages_of_a_run
from factsum_ray.store.location import Location
from factsum_ray.store.logs import LOG, logged
from factsum_ray.store.runs import METRICS, RUN_FORMAT, STATISTICS, Run
from factsum_ray.store.steps import StepStore, blaming_damage, fingerprint

SAMPLE = Path(__file__).parents[1] / "sample"
LIBRARIES = ("factsum-ray", "ray", "torch", "transformers", "sentence-transformers", "pyarrow", "scikit-learn")


def run_recipe(recipe: Recipe, data: Source, out: Place | None) -> Run:
    files, folder = open_places(recipe, data, out)
    store = StepStore(folder, progress.say)
    steps = begin_run(recipe, files, store)
    with resumable(folder), logged(folder / LOG):
        with Cluster() as cluster:
            cluster.share(folder, min(files))
            steps.run(Engine(cluster))
        run = finish_run(steps, cluster)
        with store.lock("results"), blaming_damage(steps.done.values()):  # the files at the top are all one run's
            _publish(run, steps)
    return run


def plan_recipe(recipe: Recipe, data: Source, out: Place | None) -> list[dict[str, Any]]:
    """The steps that `run_recipe` would take. Nothing is written to `out`, and Ray is not started."""
    data, folder = _data(recipe, data), Location.of(_out(recipe, out))
    with tempfile.TemporaryDirectory() as scratch:
        files = input_files(data, folder, spill=Location.of(scratch))
        return list(begin_run(recipe, files, StepStore(folder, progress.say)).plan())


def open_places(recipe: Recipe, data: Source, out: Place | None) -> tuple[dict[Location, int], Location]:
    """The input files and the output folder, both known to work."""
    data, folder = _data(recipe, data), Location.for_results(_out(recipe, out))
    return input_files(data, folder), folder


def begin_run(recipe: Recipe, files: dict[Location, int], store: StepStore) -> Steps:
    manifest = {"format": RUN_FORMAT, "recipe": recipe.model_dump(mode="json"), "steps": {}}
    run = Run(store.root.parent, manifest | dict.fromkeys(("model", "tuning", "training")))
    return Steps(stages_of_a_run(Job(recipe, run, files)), store)


def finish_run(steps: Steps, cluster: Cluster) -> Run:
    manifest = steps.manifest
    closing = {
        "id": fingerprint([manifest["recipe"], [step.folder.name for step in steps.done.values()]]),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "nodes": cluster.diagnoses,
    }
    return Run(steps.store.root.parent, closing | manifest)


def scored_rows(steps: Steps) -> list[pa.Table]:
    return list(steps.rows.at(steps.done["score"].folder).tables())


def _data(recipe: Recipe, data: Source) -> Source:
    if data is None or (isinstance(data, str) and not data):
        data = os.environ.get("FACTSUM_DATA") or (SAMPLE if recipe.name == "demo" else None)
    if data is None:
        raise FactsumError(f"the recipe {recipe.name} needs a corpus: give --data PATH, or set FACTSUM_DATA")
    return data


def _out(recipe: Recipe, out: Place | None) -> Place:
    return out or os.environ.get("FACTSUM_OUT") or f"~/factsum-runs/{recipe.name}"


def _publish(run: Run, steps: Steps) -> None:
    from factsum_ray.report.run_page import render_run_page

    summarised, scored = steps.rows, scored_rows(steps)
    for split in SPLITS:
        file = run.out / ("summaries.jsonl" if split == "test" else f"summaries-{split}.jsonl")
        rows = summarised.only(*{split}.intersection(run.recipe.decode.splits))
        if rows.total or split == "test":
            file.write_json_lines(row for table in rows.tables() for row in result_rows(table))
        else:
            file.delete()  # an earlier run's
    run.step("read", SET_ASIDE).copy_to(run.out / SET_ASIDE)
    run.step("score", METRICS).copy_to(run.out / METRICS)
    statistics = CorpusStatistics.from_json(run.step("statistics", STATISTICS).read_bytes())
    scores = pa.concat_tables(scored) if scored else pa.table({})
    page = render_run_page(run.manifest, run.metrics, statistics, scores, summarised.tables())
    (run.out / "report.html").write_bytes(page.encode())
    run.make_latest()
