"""Data-parallel work on Ray Train, with its progress and its result brought back to the driver."""

import re
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from queue import Empty
from typing import Any

from factsum_ray import progress
from factsum_ray.engine.capacity import Capacity, Need
from factsum_ray.engine.cluster import ATTEMPTS, Cluster, worker_environment
from factsum_ray.errors import FactsumError, LossDiverged
from factsum_ray.stages.training_loops import Report, TooManyWorkers
from factsum_ray.store.location import Location
from factsum_ray.store.runs import MODEL

CHECKPOINTS = "checkpoints"  # in the step's folder
STOP_SECONDS = 60  # for workers that are still starting to reach their first report
# As torch, Python and Ray's memory monitor put it. Ray's text for any sudden death guesses at "OOM", which is no proof.
OUT_OF_MEMORY = re.compile(r".*(MemoryError|out of memory|can't allocate memory|low on memory|_ALLOC_FAILED).*")

# Takes a folder where rank 0 saves the model, and a folder for checkpoints. Returns the step's result.
Loop = Callable[[Path, Location, Report], dict[str, Any]]
Scaling = dict[str, Any]  # the arguments of Ray Train's ScalingConfig


def run_workers(cluster: Cluster, loop: Loop, plan: Callable[[], Scaling], folder: Location) -> dict[str, Any]:
    """The loop's result. `plan` is asked again after a failure, because nodes come and go."""
    from ray.train import TrainingFailedError

    label, checkpoints, failures = folder.name.rpartition("-")[0], folder / CHECKPOINTS, 0
    fewer: Scaling | None = None  # once a timing has shown that some workers do not pay
    first_timings: dict[str, Any] = {}
    say = cache(lambda message: progress.say(f"{label}: {message}"))  # each message once, whatever the attempts
    while True:
        saved = checkpoints.children()
        scaling = _plan_fewer(cluster, plan, fewer) if fewer else plan()
        try:
            result = _attempt(cluster, loop, scaling, folder, label, say)
        except TooManyWorkers as request:
            enough, timings = request.args
            fewer, first_timings = scaling | {"num_workers": enough}, first_timings or {"worker_timings": timings}
            times = ", ".join(f"{timing['seconds']:.3g} s with {timing['workers']}" for timing in timings)
            say(
                f"using {enough} of {scaling['num_workers']} workers, since more do not pay: a step takes {times}. "
                "train.workers overrides this"
            )
        except LossDiverged:
            checkpoints.delete()  # resuming would only diverge again
            raise
        except TrainingFailedError as error:
            if _timed_out_starting(error):
                progress.say(f"{label}: still waiting for the cluster to have room for its workers")
                continue
            failures = failures + 1 if checkpoints.children() == saved else 1
            if failures == ATTEMPTS:
                raise FactsumError(_explain_failure(label, str(error))) from None
            progress.say(f"{label}: a worker died, so the work goes on from the last checkpoint")
        else:
            checkpoints.delete()
            return result | first_timings


def _plan_fewer(cluster: Cluster, plan: Callable[[], Scaling], fewer: Scaling) -> Scaling:
    """The smaller team on one node, as it was timed. If no node can hold it now, a new plan of at most its size."""
    need = Need.of_training(fewer)
    if any(need.fits(Capacity([node])) for node in cluster.connect().nodes):
        cluster.wait_for(need)
        return fewer | {"placement_strategy": "STRICT_PACK"}
    scaling = plan()
    return scaling | {"num_workers": min(scaling["num_workers"], need.count)}


def _timed_out_starting(error: Exception) -> bool:
    """Whether the workers never started. The error's class is private: if Ray renames it, this counts as a death."""
    return type(getattr(error, "controller_failure", None)).__name__ == "WorkerGroupStartupTimeoutError"


def _explain_failure(label: str, details: str) -> str:
    """The message for a training whose workers keep dying, with advice on memory only if it ran out."""
    cause, remedy = details.strip().splitlines()[-1], "Repeat"
    if memory := OUT_OF_MEMORY.search(details):  # the last line may be that of a worker that only lost its peer
        setting = "extract.tune.batch_size" if label == "tune" else "train.token_budget"
        cause, remedy = memory[0].strip(), f"Memory ran out: lower {setting}, and repeat"
    return f"{label}: a worker keeps failing: {cause.rstrip('.')}. {remedy} the command to go on"


def _attempt(
    cluster: Cluster, loop: Loop, scaling: Scaling, folder: Location, label: str, say: Callable[[str], None]
) -> dict[str, Any]:
    import ray
    from ray.util.queue import Queue

    # The queue lives on the driver's node, so that it survives the loss of any other.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    messages = Queue(actor_options={"num_cpus": 0, "label_selector": here})
    ended: Future[None] = Future()
    variables = cluster.variables

    def fit() -> None:
        try:
            _fit(lambda: _work(loop, folder, messages, variables), scaling)
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)
        if messages.actor:
            messages.put(None)

    # Not in the main thread, where Ray Train would install a lasting Ctrl-C handler that exits with status 0.
    fitting = threading.Thread(target=fit, daemon=True)
    fitting.start()
    try:
        outcomes = _listen(cluster, messages, label, say)
    finally:
        messages.shutdown(force=True)  # workers that still run then fail at their next report
        fitting.join(STOP_SECONDS)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    ended.result()
    return dict(outcomes[0])


def _fit(work: Callable[[], None], scaling: Scaling) -> None:
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    # Checkpoints and retries are ours, because Ray Train cannot resume after a full disk cuts its own files short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        once = FailureConfig(max_failures=0, controller_failure_limit=0)
        run = RunConfig(name="factsum", storage_path=scratch, failure_config=once)
        TorchTrainer(work, scaling_config=ScalingConfig(**scaling), run_config=run).fit()


def _work(loop: Loop, folder: Location, messages: Any, variables: dict[str, str]) -> None:
    import ray.train.torch
    import torch

    from factsum_ray.training import parallel

    messages.size()  # fails if the job was stopped meanwhile, before any model is loaded
    if (device := ray.train.torch.get_device()).type == "cuda":
        torch.cuda.set_device(device)
    send = messages.put if parallel.rank() == 0 else lambda message: None
    with worker_environment(variables), tempfile.TemporaryDirectory() as scratch:
        try:
            if parallel.workers() > 1:
                parallel.require_link(device)
            result = loop(Path(scratch), folder / CHECKPOINTS, Report(lambda *update: send(update), send))
            if parallel.rank() == 0:
                Location.of(scratch).copy_to(folder / MODEL)
            send(result)
        except TooManyWorkers as request:  # every worker raises it, so all end normally
            send(request)
        except (FactsumError, OSError) as error:  # only the user can mend these, so they are not retried
            messages.put(error)
            raise  # or the other workers would wait for this one


def _listen(cluster: Cluster, messages: Any, label: str, say: Callable[[str], None]) -> list[Any]:
    """Shows progress and notices until the workers end, and returns their result or errors."""
    outcomes = []
    with progress.meter(label, unit="steps") as meter:
        for message in iter(partial(_next_message, cluster, messages), None):
            if isinstance(message, str):
                say(message)
            elif isinstance(message, tuple):
                done, total, note = message
                if meter.total is None:
                    meter.restart(done, total)
                meter.update(done, note)
            else:
                outcomes.append(message)
    return outcomes


def _next_message(cluster: Cluster, messages: Any) -> Any:
    while True:
        cluster.require_running()
        with suppress(Empty):
            return messages.get(timeout=1)
