"""Several arms in one output folder, so that they share every step whose hash is the same."""

from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Place
from factsum_ray.arms import Arms
from factsum_ray.commands.run import manifest, open_places, results
from factsum_ray.config import Recipe
from factsum_ray.engine.capacity import for_training
from factsum_ray.engine.cluster import Cluster
from factsum_ray.errors import FactsumError, resumable
from factsum_ray.evaluate.comparison import Comparison, compare_arms
from factsum_ray.evaluate.run_metrics import scored_metrics
from factsum_ray.pipeline.steps import Steps
from factsum_ray.report.tables import format_comparison
from factsum_ray.store.runs import Run
from factsum_ray.store.steps import StepStore

CPUS_A_TRAINING = 4  # fewer would make each arm slow for no gain in all
TABLE_FILES = {"markdown": "comparison.md", "latex": "comparison.tex", "csv": "comparison.csv"}


def run_arms(arms: Arms, data: Place | None, out: Place | None, parallel: int | None) -> Comparison:
    baseline = arms.recipes[arms.baseline][0]
    files, folder = open_places(baseline, data, out)
    store = StepStore(folder, progress.say)
    with resumable(folder), Cluster() as cluster:
        cluster.share(folder, min(files))
        runs = {arm: [Steps(recipe, files, store, cluster) for recipe in own] for arm, own in arms.recipes.items()}
        jobs = [(arm, steps) for arm, own in runs.items() for steps in own]
        jobs[0][1].tokenizer()  # before any thread: transformers' lazy imports are not safe to race
        room = _room(cluster, baseline)  # which starts Ray in this thread, where Ctrl-C can stop it
        sharing = min(len(jobs), parallel or room)

        def run_arm(arm: str, steps: Steps) -> None:
            progress.say(f"arm '{arm}', seed {steps.recipe.seed}")
            steps.run(sharing)
            Run(folder, manifest(steps)).keep()

        threads = ThreadPoolExecutor(sharing)
        try:
            finished, _ = wait([threads.submit(run_arm, *job) for job in jobs], return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
        finally:
            cluster.stop()  # after Ctrl-C or a failed arm: Ray crashes if it is shut down under a thread that uses it
            threads.shutdown(cancel_futures=True)

    scores = {arm: list(map(_scores, own)) for arm, own in runs.items()}
    metric = scored_metrics(scores[arms.baseline][0])[0]
    comparison = compare_arms(scores, arms.baseline, metric, baseline.score.resamples, baseline.seed)
    for table_format, name in TABLE_FILES.items():
        (folder / name).write_bytes(format_comparison(comparison, table_format).encode())
    index: dict[str, Any] = {arm: [Run(folder, manifest(steps)).kept.uri for steps in own] for arm, own in runs.items()}
    (folder / "comparison-runs.json").write_json(index)
    return comparison


def _room(cluster: Cluster, recipe: Recipe) -> int:
    capacity = for_training(cluster.connect(), recipe.train.accelerators, recipe.train.workers)
    return max(1, (capacity.gpus or capacity.cpus // CPUS_A_TRAINING) // (recipe.train.workers or 1))


def _scores(steps: Steps) -> pa.Table:
    tables = list(results(steps, "score").tables())
    if not tables:
        raise FactsumError(f"nothing to compare: the data has no rows in {', '.join(steps.recipe.decode.splits)}")
    return pa.concat_tables(tables)
