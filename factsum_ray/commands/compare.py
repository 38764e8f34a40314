"""`factsum compare`: several arms in one output folder, so that they share every step whose hash is the same."""

from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Place, Source
from factsum_ray.arms import Arms
from factsum_ray.commands.run import begin_run, finish_run, open_places, scored_rows
from factsum_ray.config import Recipe
from factsum_ray.engine.capacity import for_training
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.executor import Engine
from factsum_ray.engine.steps import Steps
from factsum_ray.errors import FactsumError, resumable
from factsum_ray.evaluate.comparison import Comparison, compare_arms
from factsum_ray.evaluate.run_metrics import scored_metrics
from factsum_ray.report.tables import format_comparison
from factsum_ray.store.logs import LOG, logged
from factsum_ray.store.steps import StepStore

CPUS_A_TRAINING = 4  # with fewer, each arm is slower and the comparison is no faster
TABLE_FILES = {"markdown": "comparison.md", "latex": "comparison.tex", "csv": "comparison.csv"}


def run_arms(arms: Arms, data: Source, out: Place | None, parallel: int | None) -> Comparison:
    baseline = arms.recipes[arms.baseline][0]
    files, folder = open_places(baseline, data, out)
    store = StepStore(folder, progress.say)
    runs = {arm: [begin_run(recipe, files, store) for recipe in recipes] for arm, recipes in arms.recipes.items()}
    jobs = [(arm, steps) for arm, seeds in runs.items() for steps in seeds]
    with resumable(folder), logged(folder / LOG), Cluster() as cluster:
        cluster.share(folder, min(files))
        for steps in [steps for _, steps in jobs if steps.stages[0].name == "tokenizer"][:1]:
            steps.run(Engine(), count=1)  # before any thread: transformers' lazy imports are not safe to race
        room = _room(cluster, baseline)  # this starts Ray in the main thread, where Ctrl-C can stop it
        engine = Engine(cluster, sharing=min(len(jobs), parallel or room))

        def run_arm(arm: str, steps: Steps) -> None:
            progress.say(f"arm '{arm}', seed {steps.manifest['recipe']['seed']}")
            steps.run(engine)
            finish_run(steps, cluster).keep()

        threads = ThreadPoolExecutor(engine.sharing)
        try:
            finished, _ = wait([threads.submit(run_arm, *job) for job in jobs], return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
        finally:
            cluster.stop()  # after Ctrl-C or a failed arm: Ray crashes if it is shut down under a thread that uses it
            threads.shutdown(cancel_futures=True)

    scores = {arm: list(map(_scores, seeds)) for arm, seeds in runs.items()}
    metric = scored_metrics(scores[arms.baseline][0])[0]
    comparison = compare_arms(scores, arms.baseline, metric, baseline.score.resamples, baseline.seed)
    for table_format, name in TABLE_FILES.items():
        (folder / name).write_bytes(format_comparison(comparison, table_format).encode())
    manifests = {arm: [finish_run(steps, cluster).kept.uri for steps in seeds] for arm, seeds in runs.items()}
    (folder / "comparison-runs.json").write_json(manifests)
    return comparison


def _room(cluster: Cluster, recipe: Recipe) -> int:
    """How many arms can train at once."""
    capacity = for_training(cluster.connect(), recipe.train.accelerators, recipe.train.workers)
    return max(1, (capacity.gpus or capacity.cpus // CPUS_A_TRAINING) // (recipe.train.workers or 1))


def _scores(steps: Steps) -> pa.Table:
    if not (tables := scored_rows(steps)):
        raise FactsumError(f"nothing to compare: the data has no rows in {', '.join(steps.rows.splits or ())}")
    return pa.concat_tables(tables)
