"""Work spread over Ray Data. A worker reads and writes its own Parquet shards, so only small notes reach the driver.

A shard's file appears whole or not at all, under a fixed name. So a retried task doubles nothing, and a step that was
interrupted goes on with the shards that are missing.
"""

import pickle
import uuid
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from itertools import compress
from operator import add
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.corpus.record import SPLITS
from factsum_ray.engine.capacity import Need, Pool
from factsum_ray.engine.cluster import ATTEMPTS, Cluster, outlast_outages, require_shared
from factsum_ray.errors import FactsumError
from factsum_ray.grouping import within_budget
from factsum_ray.store.location import Location

FOLDED_ROWS = 2048  # in one task: a single shard takes less time to measure than to hand out

Transform = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class Shards:
    """Some splits' rows in one step's folder. Every step keeps the names that reading gave the shards."""

    folder: Location
    rows: Mapping[str, Mapping[str, int]]  # by shard, then by split
    splits: Sequence[str] = SPLITS

    def at(self, folder: Location) -> "Shards":
        return Shards(folder, self.rows, self.splits)

    def only(self, *splits: str) -> "Shards":
        return Shards(self.folder, self.rows, splits)

    def counts(self) -> dict[str, int]:
        """The rows of each shard that has any."""
        counts = {name: sum(rows.get(split, 0) for split in set(self.splits)) for name, rows in self.rows.items()}
        return {name: count for name, count in counts.items() if count}

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        return (read_shard(self.folder / name, self.splits, columns) for name in self.counts())


def read_shard(file: Location, splits: Sequence[str], columns: list[str] | None = None) -> pa.Table:
    table = file.read_table(columns and list({*columns, "split"}))
    table = table.filter(pc.is_in(table["split"], pa.array(splits)))
    return table.select(columns) if columns else table


def each(
    cluster: Cluster | None,
    prepare: Callable[[], Callable[[Any], Any]],
    items: Sequence[Any],
    pool: Pool | None = None,
) -> Iterator[tuple[Any, Any]]:
    """Each item with what the prepared function returns for it, as they finish.

    Without a pool they run as tasks, and without a cluster in this process.
    """
    if cluster is None:
        yield from zip(items, map(prepare(), items), strict=True) if items else ()
        return
    pending, attempts = dict(enumerate(items)), 0
    while pending:
        cluster.wait_for(Need.of_pool(pool))
        cpus = cluster.connect().cpus
        from ray.exceptions import RayError, RayTaskError

        try:
            for number, result in _execute(partial(_on_worker, prepare, cluster.shared), dict(pending), pool, cpus):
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


def _on_worker(prepare: Callable[[], Any], shared: list[Location]) -> Any:
    outlast_outages()
    require_shared(shared)
    return prepare()


def _execute(
    prepare: Callable[[], Any], items: dict[int, Any], pool: Pool | None, cpus: int
) -> Iterator[tuple[int, Any]]:
    import ray.data

    # As bytes, so that Ray Data infers no types. These pickles only ever pass between a run's own processes.
    rows = [{"number": number, "item": pickle.dumps(item)} for number, item in items.items()]
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    # Left to itself, Ray Data starts a dying task or actor again for ever, and says nothing.
    if pool is None:
        tasks = ray.data.TaskPoolStrategy(size=cpus)  # or Ray Data asks for ever more CPUs, and gets GPU nodes
        dataset = dataset.map(partial(_call_as_task, uuid.uuid4().hex, prepare), compute=tasks, max_retries=1)
    else:
        size = min(pool.actors, len(items))
        # One actor is enough to begin, so that a pool never waits for resources that another arm holds.
        actors = ray.data.ActorPoolStrategy(
            min_size=1, max_size=size, initial_size=size, max_tasks_in_flight_per_actor=1
        )
        resources = {"num_cpus": pool.cpus, "num_gpus": pool.gpus, "max_restarts": 0}
        dataset = dataset.map(_Worker, fn_constructor_args=[prepare], compute=actors, **resources)
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
        yield from ((row["number"], pickle.loads(row["result"])) for row in batch.to_pylist())


class _Worker:
    def __init__(self, prepare: Callable[[], Callable[[Any], Any]]) -> None:
        self.prepare = prepare
        self.function: Callable[[Any], Any] | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            self.function = self.function or self.prepare()
            result = self.function(pickle.loads(row["item"]))
        except (FactsumError, OSError) as error:  # returned, or Ray would bury the message in its own tracebacks
            result = error
        return {"number": row["number"], "result": pickle.dumps(result)}


_prepared: dict[str, _Worker] = {}  # in a task's process, the latest step's


def _call_as_task(step: str, prepare: Callable[[], Callable[[Any], Any]], row: dict[str, Any]) -> dict[str, Any]:
    """Ray reuses a process for many tasks. Loading mT5's tokenizer for each would take longer than the work."""
    if step not in _prepared:
        _prepared.clear()
        _prepared[step] = _Worker(prepare)
    return _prepared[step](row)


def transform(
    cluster: Cluster | None,
    shards: Shards,
    target: Location,
    prepare: Callable[[], Transform],
    pool: Pool | None = None,
    rows_at_once: int = 0,
    label: str = "",
) -> None:
    """Writes the transform of each shard to `target`. With `rows_at_once` it takes several, and must keep the rows."""
    label = label or target.name.rpartition("-")[0]
    written = _whole_shards(target, shards.counts())
    if written:
        progress.say(f"{label}: {len(written):,} of {len(shards.counts()):,} shards were done before")
    counts = {name: count for name, count in shards.counts().items() if name not in written}
    source, splits = shards.folder, shards.splits

    def prepare_writer() -> Callable[[dict[str, int]], None]:
        function = prepare()

        def write(rows: dict[str, int]) -> None:
            names = list(rows)
            tables = [read_shard(source / name, splits) for name in names]
            if list(map(len, tables)) != list(rows.values()):
                raise FactsumError(f"{source} was changed while this run read it: repeat the command")
            result = function(pa.concat_tables(tables))
            for name, table in zip(names[:-1], tables, strict=False):
                (target / name).write_table(result[: len(table)])
                result = result[len(table) :]
            (target / names[-1]).write_table(result)

        return write

    with progress.meter(label, sum(counts.values())) as meter:
        groups = [
            {name: counts[name] for name in names} for names in within_budget(counts, rows_at_once, counts.__getitem__)
        ]
        for rows, _ in each(cluster, prepare_writer, groups, pool):
            meter.advance(sum(rows.values()))


def _whole_shards(folder: Location, names: Container[str]) -> set[str]:
    """A machine that loses power can leave a file short, even under its final name."""
    files = [file for file in folder.children() if file.name in names]
    with ThreadPoolExecutor(16) as threads:
        return {file.name for file in compress(files, threads.map(Location.is_whole_table, files))}


def fold(
    cluster: Cluster, shards: Shards, measure: Callable[[pa.Table], Any], total: Any, columns: list[str] | None = None
) -> Any:
    """`total` plus every shard's measure."""
    folder, splits = shards.folder, shards.splits

    def measure_shards(names: list[str]) -> Any:
        return reduce(add, (measure(read_shard(folder / name, splits, columns)) for name in names))

    counts = shards.counts()
    groups = list(within_budget(counts, FOLDED_ROWS, counts.__getitem__))
    return sum((part for _, part in each(cluster, lambda: measure_shards, groups)), total)
