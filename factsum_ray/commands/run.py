"""The main job: check the places, run the steps, and leave the results at the top of `--out`."""

import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Place
from factsum_ray.config import Recipe
from factsum_ray.corpus.record import SPLITS
from factsum_ray.corpus.sharding import SET_ASIDE, inputs_outside
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.shards import Shards
from factsum_ray.errors import FactsumError, resumable
from factsum_ray.evaluate.results import result_rows
from factsum_ray.pipeline.steps import METRICS, STATISTICS, Steps
from factsum_ray.report.statistics import CorpusStatistics
from factsum_ray.store.location import Location
from factsum_ray.store.runs import RUN_FORMAT, Run
from factsum_ray.store.steps import StepStore, blaming_damage, fingerprint

SAMPLE = Path(__file__).parents[1] / "sample"
LIBRARIES = ("factsum-ray", "ray", "torch", "transformers", "sentence-transformers", "pyarrow", "scikit-learn")


def run_job(recipe: Recipe, data: Place | None, out: Place | None) -> Run:
    files, folder = open_places(recipe, data, out)
    store = StepStore(folder, progress.say)
    with resumable(folder):
        with Cluster() as cluster:
            cluster.share(folder, min(files))
            steps = Steps(recipe, files, store, cluster)
            steps.run()
        run = Run(folder, manifest(steps))
        with store.lock("results"), blaming_damage(steps.done.values()):  # the files at the top are all one run's
            _publish(run, steps)
    return run


def open_places(recipe: Recipe, data: Place | None, out: Place | None) -> tuple[dict[Location, int], Location]:
    """The input files and the output folder, both known to work."""
    data = data or os.environ.get("FACTSUM_DATA") or (str(SAMPLE) if recipe.name == "demo" else None)
    if not data:
        raise FactsumError(f"the recipe {recipe.name} needs a corpus: give --data PATH, or set FACTSUM_DATA")
    folder = Location.for_results(out or os.environ.get("FACTSUM_OUT") or f"~/factsum-runs/{recipe.name}")
    return inputs_outside(folder, [data]), folder


def manifest(steps: Steps) -> dict[str, Any]:
    recipe, done = steps.recipe.model_dump(mode="json"), steps.done
    return {
        "format": RUN_FORMAT,
        "id": fingerprint([recipe, [step.folder.name for step in done.values()]]),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "recipe": recipe,
        "versions": {"python": platform.python_version()} | {name: _version(name) for name in LIBRARIES},
        "model": steps.model,
        "embedder": steps.embedder,
        "threshold": done["threshold"].result["threshold"],
        **{key: done["read"].result[key] for key in ("counts", "languages", "target_words")},
        "steps": {
            name: {"folder": f"steps/{step.folder.name}", "seconds": step.seconds, "reused": step.reused}
            for name, step in done.items()
        },
        "tuning": done["tune"].result if "tune" in done else None,
        "training": done["train"].result,
    }


def results(steps: Steps, name: str) -> Shards:
    """The summarised rows, as the step of this name left them."""
    return Shards(steps.done[name].folder, steps.done["read"].result["shards"], steps.recipe.decode.splits)


def _version(library: str) -> str:
    try:
        return version(library)
    except ModuleNotFoundError:  # code that came with --working-dir is not installed
        return "not installed"


def _publish(run: Run, steps: Steps) -> None:
    from factsum_ray.report.run_page import render_run_page

    summarised, slim = results(steps, "summarize"), list(results(steps, "score").tables())
    for split in SPLITS:
        file = run.out / ("summaries.jsonl" if split == "test" else f"summaries-{split}.jsonl")
        own = summarised.only(*{split} & {*summarised.splits})
        if own.counts() or split == "test":
            file.write_json_lines(row for table in own.tables() for row in result_rows(table))
        else:
            file.delete()  # an earlier run's
    run.step("read", SET_ASIDE).copy_to(run.out / SET_ASIDE)
    run.step("score", METRICS).copy_to(run.out / METRICS)
    statistics = CorpusStatistics.from_json(run.step("statistics", STATISTICS).read_bytes())
    scores = pa.concat_tables(slim) if slim else pa.table({})
    page = render_run_page(run.manifest, run.metrics, statistics, scores, summarised.tables())
    (run.out / "report.html").write_bytes(page.encode())
    run.make_latest()
