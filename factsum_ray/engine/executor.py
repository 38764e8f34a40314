"""Runs the stages' work, in this process or on Ray. No other module knows which.

A worker reads and writes its own Parquet shards, so only small notes reach the driver. A shard appears whole under a
fixed name: a retry doubles nothing, and an interrupted step goes on with the shards that are missing.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.config import TrainSettings
from factsum_ray.engine import tasks
from factsum_ray.engine.capacity import Capacity, Need, Pool, plan_workers
from factsum_ray.engine.cluster import Cluster, ray_address
from factsum_ray.engine.nodes import usable_capacity
from factsum_ray.engine.workers import CHECKPOINTS, run_workers
from factsum_ray.errors import FactsumError
from factsum_ray.grouping import within_budget
from factsum_ray.stages.base import Hardware, Stage
from factsum_ray.stages.training_loops import Report
from factsum_ray.store.location import Location
from factsum_ray.store.runs import MODEL
from factsum_ray.store.shards import Shards

FOLDED_ROWS = 2048  # in one task: a single shard takes less time to measure than to hand out
ITEMS_A_CORE = 200  # in one round of `in_order`: minutes of work, against seconds to start the pool
LIGHT = Hardware()


@dataclass(frozen=True)
class Engine:
    cluster: Cluster | None = None  # None works in this process
    sharing: int = 1  # how many runs have the cluster at once

    @classmethod
    def for_work(cls, cluster: Cluster, size: int, pays_from: int, if_submitted: int | None = None) -> "Engine":
        """An engine on Ray if `size` reaches `pays_from`, or `if_submitted` in a submitted job; else a local one."""
        least = if_submitted if if_submitted is not None and ray_address() else pays_from
        return cls(cluster if size >= least else None)

    def each(
        self, prepare: tasks.Prepare, items: Sequence[Any], hardware: Hardware = LIGHT
    ) -> Iterator[tuple[Any, Any]]:
        if not items:
            return iter(())
        if self.cluster is None:
            return zip(items, map(prepare(), items), strict=True)
        return tasks.each(self.cluster, prepare, items, self._pool(hardware, len(items)))

    def in_order(
        self, function: Callable[[Any], Any], items: Iterable[Any], hardware: Hardware
    ) -> Iterator[tuple[Any, Any]]:
        """Each item of a stream with its result, in order. The driver holds one round of items at a time."""
        at_once = ITEMS_A_CORE * self.cluster.connect().cpus if self.cluster else 1
        for numbered in within_budget(enumerate(items), at_once):
            finished, turn = {}, numbered[0][0]
            for (number, item), result in self.each(lambda: lambda pair: function(pair[1]), numbered, hardware):
                finished[number] = item, result
                while turn in finished:
                    yield finished.pop(turn)
                    turn += 1

    def rows_at_once(self, hardware: Hardware) -> int:
        if not hardware.gpu_rows:
            return hardware.cpu_rows
        if self.cluster:
            return hardware.gpu_rows if usable_capacity(self.cluster).gpus else hardware.cpu_rows
        from factsum_ray.hardware import pick_device

        return hardware.gpu_rows if pick_device().type == "cuda" else hardware.cpu_rows

    def transform(self, stage: Stage, rows: Shards, folder: Location) -> dict[str, Any]:
        counts, written = rows.counts(), rows.at(folder).written()
        if written:
            progress.say(f"{stage.name}: {len(written):,} of {len(counts):,} shards were done before")
        missing = rows.part([name for name in counts if name not in written])
        if not missing.total:
            return {}
        at_once = self.rows_at_once(stage.hardware)
        if pool := self._pool(stage.hardware, len(missing.rows)):
            at_once = min(at_once, -(-missing.total // pool.actors))
        parts = [missing.part(names) for names in within_budget(missing.rows, at_once, counts.__getitem__)]
        progress.detail(f"{stage.name}: {missing.total:,} rows in {len(parts):,} parts, on {pool or 'no pool'}")
        notes: list[dict[str, Any]] = []
        with progress.meter(stage.name, missing.total) as meter:
            for part, note in self.each(partial(_shard_writer, stage, folder), parts, stage.hardware):
                meter.advance(part.total)
                notes += [note] if note not in notes else []
        return notes[0] | ({"other_workers": notes[1:]} if notes[1:] else {})

    def fold(self, measure: Callable[[pa.Table], Any], rows: Shards, columns: list[str] | None = None) -> Any:
        def measure_part(part: Shards) -> Any:
            return reduce(add, map(measure, part.tables(columns)))

        counts = rows.counts()
        parts = [rows.part(names) for names in within_budget(counts, FOLDED_ROWS, counts.__getitem__)]
        return reduce(add, (total for _, total in self.each(lambda: measure_part, parts)))

    def train(self, loop: Any, settings: TrainSettings, batch_size: int, folder: Location) -> dict[str, Any]:
        if (cluster := self.cluster) is None:
            with tempfile.TemporaryDirectory() as scratch:
                result = loop(Path(scratch), folder / CHECKPOINTS, Report(lambda *_: None, progress.say))
                Location.of(scratch).copy_to(folder / MODEL)
            (folder / CHECKPOINTS).delete()
            return dict(result)

        def ready_workers() -> dict[str, Any]:
            cluster.wait_for(Need.of_training(self._scaling(usable_capacity(cluster), settings, batch_size)))
            return self._scaling(usable_capacity(cluster), settings, batch_size)  # which tries nodes that came up

        return run_workers(cluster, loop, ready_workers, folder)

    def require_room(self, settings: TrainSettings) -> None:
        if self.cluster:
            self._scaling(self.cluster.connect(), settings, settings.batch_size)

    def _scaling(self, capacity: Capacity, settings: TrainSettings, batch_size: int) -> dict[str, Any]:
        return plan_workers(capacity, settings.workers, batch_size, self.sharing, settings.accelerators)

    def _pool(self, hardware: Hardware, items: int) -> Pool | None:
        if self.cluster is None or not hardware.slow_setup:
            return None
        capacity = usable_capacity(self.cluster)
        if capacity.gpus and hardware.copies_a_gpu:
            return Pool.on_gpus(capacity, hardware.copies_a_gpu)
        return Pool.for_decoding(capacity, items) if hardware.large_model else Pool.on_cpus(capacity, items)


def _shard_writer(stage: Stage, folder: Location) -> Callable[[Shards], dict[str, Any]]:
    stage = deepcopy(stage)  # the caller's stage stays free of models, and can still be sent to workers
    stage.setup()

    def write(part: Shards) -> dict[str, Any]:
        tables, counts = list(part.tables()), part.counts()
        if list(map(len, tables)) != list(counts.values()):
            raise FactsumError(f"{part.folder} was changed while this run read it: repeat the command")
        result = stage.apply(pa.concat_tables(tables))
        *first, last = counts
        for name in first:
            (folder / name).write_table(result[: counts[name]])
            result = result[counts[name] :]
        (folder / last).write_table(result)
        return stage.notes()

    return write


def in_memory(stages: Sequence[Stage], tables: Iterable[pa.Table]) -> Iterable[pa.Table]:
    """The tables after these stages, which are set up already. They stream, unless a stage must learn from them all."""
    for stage in stages:
        if stage.adds:
            tables = map(stage.apply, tables)
        else:
            tables = list(tables)
            stage.job.run.manifest.update(stage.record(stage.run_in_memory(tables)))
    return tables
