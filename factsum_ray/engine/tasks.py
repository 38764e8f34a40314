"""Runs a function on many items with Ray Data, and starts the items of a worker that dies again."""

import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from factsum_ray import progress
from factsum_ray.engine.capacity import Need, Pool
from factsum_ray.engine.cluster import ATTEMPTS, Cluster, require_shared, worker_environment
from factsum_ray.errors import FactsumError

Prepare = Callable[[], Callable[[Any], Any]]  # called once in a worker; returns the function for each item


def each(
    cluster: Cluster, prepare: Prepare, items: Sequence[Any], pool: Pool | None = None
) -> Iterator[tuple[Any, Any]]:
    """Each item with its result, as they finish. Without a pool of actors they run as tasks."""
    pending, attempts = dict(enumerate(items)), 0
    while pending:
        cluster.wait_for(Need.of_pool(pool))
        cpus = cluster.connect().cpus
        from ray.exceptions import RayError, RayTaskError

        try:
            for number, result, said in _execute(_Worker(prepare, cluster), dict(pending), pool, cpus):
                for message in said:
                    progress.say_once(message)
                if isinstance(result, FactsumError | OSError):
                    raise result
                cluster.require_running()
                attempts = 0
                yield pending.pop(number), result
        except RayTaskError:  # a fault in our own code
            raise
        except RayError as error:
            attempts += 1
            if attempts == ATTEMPTS:
                raise FactsumError(
                    f"a worker keeps dying, which mostly means too little memory: {str(error).splitlines()[0]} "
                    "Repeat the command to go on with the unfinished shards"
                ) from None
            progress.say("a worker died, so its unfinished shards start again")


def _execute(
    worker: "_Worker", items: dict[int, Any], pool: Pool | None, cpus: int
) -> Iterator[tuple[int, Any, list[str]]]:
    import ray.data

    # As bytes, so that Ray Data infers no types. These pickles only ever pass between a run's own processes.
    rows = [{"number": number, "item": pickle.dumps(item)} for number, item in items.items()]
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    # A dataset has its own copy of the context. A user's setting must not let failed shards go missing.
    dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
    dataset.context.max_errored_blocks = 0
    # By default Ray Data restarts a dying task or actor for ever, and says nothing.
    if pool is None:
        tasks = ray.data.TaskPoolStrategy(size=cpus)  # or Ray Data asks for ever more CPUs, and gets GPU nodes
        dataset = dataset.map(partial(_call_as_task, uuid.uuid4().hex, worker), compute=tasks, max_retries=1)
    else:
        size = min(pool.actors, len(items))
        # One actor is enough to begin, so that a pool never waits for resources that another arm holds.
        actors = ray.data.ActorPoolStrategy(
            min_size=1, max_size=size, initial_size=size, max_tasks_in_flight_per_actor=1
        )
        resources = {"num_cpus": pool.cpus, "num_gpus": pool.gpus, "max_restarts": 0}
        dataset = dataset.map(_Actor, fn_constructor_args=[worker], compute=actors, **resources)
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
        yield from (pickle.loads(row["result"]) for row in batch.to_pylist())


class _Worker:
    def __init__(self, prepare: Prepare, cluster: Cluster) -> None:
        self.prepare, self.shared, self.variables = prepare, cluster.shared, cluster.variables
        self.function: Callable[[Any], Any] | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            with worker_environment(self.variables):
                if self.function is None:
                    require_shared(self.shared)
                    self.function = self.prepare()
                result = self.function(pickle.loads(row["item"]))
        except (FactsumError, OSError) as error:  # returned, or Ray would bury the message in its own tracebacks
            result = error
        return {"result": pickle.dumps((row["number"], result, progress.said_once))}


class _Actor:
    def __init__(self, worker: _Worker) -> None:
        self.worker = worker

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        return self.worker(row)


_prepared: dict[str, _Worker] = {}  # in a task's process: the worker of the latest step


def _call_as_task(step: str, worker: _Worker, row: dict[str, Any]) -> dict[str, Any]:
    """The row's result. A process keeps its worker between tasks, since a tokenizer is slow to load."""
    if step not in _prepared:
        _prepared.clear()
        _prepared[step] = worker
    return _prepared[step](row)
