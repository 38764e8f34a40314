"""Data-parallel work on Ray Train, with its progress and its result brought back to the driver."""

import logging
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty
from typing import Any

from factsum_ray import progress
from factsum_ray.engine.cluster import ATTEMPTS, Cluster, outlast_outages
from factsum_ray.errors import FactsumError, LossDiverged
from factsum_ray.store.location import Location
from factsum_ray.store.runs import MODEL

STOP_SECONDS = 60  # for workers that are still starting to reach their first report

Report = Callable[[int, int, str], None]  # steps done, steps in all, and a note
# Is given a folder in which rank 0 leaves the model, and one for checkpoints. Returns the step's result.
Loop = Callable[[Path, Location, Report], dict[str, Any]]


def run_workers(cluster: Cluster, loop: Loop, plan: Callable[[], dict[str, Any]], folder: Location) -> dict[str, Any]:
    """`plan` gives Ray Train's scaling settings. It is asked before each attempt, since nodes come and go."""
    from ray.train import TrainingFailedError
    from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError

    label, checkpoints, failures = folder.name.rpartition("-")[0], folder / "checkpoints", 0
    while True:
        saved = checkpoints.children()
        try:
            result = _attempt(cluster, loop, plan(), folder, checkpoints, label)
        except LossDiverged:
            checkpoints.delete()  # resuming would only diverge again
            raise
        except TrainingFailedError as error:
            if isinstance(getattr(error, "controller_failure", None), WorkerGroupStartupTimeoutError):
                progress.say(f"{label}: still waiting for the cluster to have room for its workers")
                continue
            failures = failures + 1 if checkpoints.children() == saved else 1
            if failures == ATTEMPTS:
                cause = str(error).strip().splitlines()[-1]
                raise FactsumError(
                    f"{label}: a worker keeps failing: {cause} If memory is short, lower train.token_budget. "
                    "Repeat the command to go on from the last checkpoint"
                ) from None
            progress.say(f"{label}: a worker died, so the work goes on from the last checkpoint")
        else:
            checkpoints.delete()
            return result


def _attempt(
    cluster: Cluster, loop: Loop, scaling: dict[str, Any], folder: Location, checkpoints: Location, label: str
) -> dict[str, Any]:
    import ray
    from ray.util.queue import Queue

    # On the driver's node, which outlives every other.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    messages = Queue(actor_options={"num_cpus": 0, "label_selector": here})
    ended: Future[None] = Future()

    def fit() -> None:
        try:
            _fit(lambda: _work(loop, folder, checkpoints, messages), scaling)
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)
        if messages.actor:
            messages.put(None)

    # In the main thread, Ray Train would take over Ctrl-C for good, and answer it with exit status 0.
    fitting = threading.Thread(target=fit, daemon=True)
    fitting.start()
    try:
        outcomes = _listen(cluster, messages, label)
    finally:
        messages.shutdown(force=True)  # which ends the workers at their next report, if they still run
        fitting.join(STOP_SECONDS)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    ended.result()
    return dict(outcomes[0])


def _fit(work: Callable[[], None], scaling: dict[str, Any]) -> None:
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    # Ray Train keeps nothing that a later attempt needs: a full disk would leave its list of checkpoints unreadable.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        once = FailureConfig(max_failures=0, controller_failure_limit=0)
        run = RunConfig(name="factsum", storage_path=scratch, failure_config=once)
        TorchTrainer(work, scaling_config=ScalingConfig(**scaling), run_config=run).fit()


def _work(loop: Loop, folder: Location, checkpoints: Location, messages: Any) -> None:
    import ray.train.torch
    import torch

    messages.size()  # fails if the job was stopped meanwhile, before any model is loaded
    outlast_outages()
    if (device := ray.train.torch.get_device()).type == "cuda":
        torch.cuda.set_device(device)
    leads = ray.train.get_context().get_world_rank() == 0
    with tempfile.TemporaryDirectory() as scratch:
        try:
            result = loop(Path(scratch), checkpoints, lambda *update: messages.put(update) if leads else None)
            if leads:
                Location.of(scratch).copy_to(folder / MODEL)
                messages.put(result)
        except (FactsumError, OSError) as error:  # the user's to mend, so no retry would help
            messages.put(error)
            raise  # or the other workers would wait for this one


def _listen(cluster: Cluster, messages: Any, label: str) -> list[Any]:
    """Shows the progress, and returns the other messages."""
    outcomes = []
    with progress.meter(label, unit="steps") as meter:
        for message in iter(partial(_next_message, cluster, messages), None):
            if not isinstance(message, tuple):
                outcomes.append(message)
                continue
            done, total, note = message
            if meter.total is None:
                meter.restart(done, total)
            meter.update(done, note)
    return outcomes


def _next_message(cluster: Cluster, messages: Any) -> Any:
    while True:
        cluster.require_running()
        with suppress(Empty):
            return messages.get(timeout=1)
