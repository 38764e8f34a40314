"""What a stage declares, and what the engine offers it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa

from factsum_ray.config import Recipe, TrainSettings
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run
from factsum_ray.store.shards import Shards


@dataclass(frozen=True, order=True)
class Hardware:
    """How a stage is best run on a cluster. Stages that are joined take the most demanding."""

    large_model: bool = False  # of gigabytes, so a node holds fewer copies than it has cores
    copies_a_gpu: int = 0  # with 0 it runs on CPUs
    slow_setup: bool = False  # runs in a pool of actors, not in tasks
    cpu_rows: int = 0  # in one call; with 0, one shard
    gpu_rows: int = 0


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    run: Run  # finished, under way, or blank where there is none
    files: Mapping[Location, int] = field(default_factory=dict)  # the corpus to read, with sizes in bytes


class Executor(Protocol):
    """The engine as a stage sees it. The work may go to other machines, so it must survive pickling."""

    def each(self, prepare: Callable[[], Callable[[Any], Any]], items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        """Each item with the result of the function that `prepare` returns, as they finish."""

    def transform(self, stage: "Stage", rows: Shards, folder: Location) -> dict[str, Any]:
        """Writes `stage.apply` of each shard to `folder`. Returns the stage's `notes`."""

    def fold(self, measure: Callable[[pa.Table], Any], rows: Shards, columns: list[str] | None = None) -> Any:
        """The sum of every shard's measure."""

    def train(self, loop: Any, settings: TrainSettings, batch_size: int, folder: Location) -> dict[str, Any]:
        """Runs a training loop on each worker, and returns its result."""

    def require_room(self, settings: TrainSettings) -> None:
        """Fails if the cluster can never have the workers that these settings ask for."""


class Stage:
    """One part of the work. Most stages add columns to rows, and override only `setup` and `apply`.

    A stage that learns from the corpus or measures it overrides `run`, and declares no `adds`.
    """

    name: str  # of its step
    version = 1  # raise it whenever the same settings and inputs give another result
    settings: Sequence[str] = ()  # the keys or sections of the recipe that decide its result
    needs: Sequence[str] = ()  # earlier steps whose models or figures it uses
    reads: Sequence[str] = ()  # columns
    adds: Sequence[str] = ()  # columns; later stages read this stage's rows
    splits: Sequence[str] | None = None  # the rows that it takes; None takes all that reach it
    uses_language = False  # whether it reads the languages' files
    stored = True  # if not, it runs in one pass with the next stage and shares its step
    hardware = Hardware()

    def __init__(self, job: Job) -> None:
        self.job, self.recipe = job, job.recipe

    def is_wanted(self) -> bool:
        return True

    def pin(self) -> dict[str, str]:
        """The exact names of the models that it takes, for the manifest. A wrong name fails here, before any work."""
        return {}

    def inputs(self) -> dict[str, str]:
        """Fingerprints of what it reads from outside the run."""
        return {}

    def require(self, executor: Executor) -> None:
        """Fails, before any rows are read, if the stage could never run."""

    def setup(self) -> None:
        """Loads its models, once in each worker."""

    def apply(self, table: pa.Table) -> pa.Table:
        """The same rows in the same order, with the columns in `adds`."""
        raise NotImplementedError

    def notes(self) -> dict[str, Any]:
        """What a worker has to report after `apply`. It becomes the step's result."""
        return {}

    def run(self, executor: Executor, rows: Shards, folder: Location) -> dict[str, Any]:
        """Does the whole step in `folder`, and returns its result."""
        return executor.transform(self, rows, folder)

    def run_in_memory(self, tables: Sequence[pa.Table]) -> dict[str, Any]:
        """The result of `run` for these tables. Only a stage that must learn from new reports has this."""
        raise NotImplementedError

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        """The manifest's entries for the step's result, whether it was made now or before."""
        return {}

    def size(self, rows: Shards) -> str:
        """How much work the step is, for `run --dry-run`."""
        return f"{rows.total:,} rows"


class Chain(Stage):
    """Several stages as one, with no storing between them."""

    def __init__(self, stages: Sequence[Stage], name: str = "") -> None:
        super().__init__(stages[0].job)
        self.stages, self.name, self.splits = stages, name or stages[-1].name, stages[0].splits
        self.version = sum(stage.version for stage in stages)
        self.settings = [key for stage in stages for key in stage.settings]
        self.needs = [step for stage in stages for step in stage.needs]
        self.adds = [column for stage in stages for column in stage.adds]
        self.uses_language = any(stage.uses_language for stage in stages)
        self.hardware = max(stage.hardware for stage in stages)

    def inputs(self) -> dict[str, str]:
        return {name: value for stage in self.stages for name, value in stage.inputs().items()}

    def setup(self) -> None:
        for stage in self.stages:
            stage.setup()

    def apply(self, table: pa.Table) -> pa.Table:
        for stage in self.stages:
            table = stage.apply(table)
        return table

    def notes(self) -> dict[str, Any]:
        return {name: value for stage in self.stages for name, value in stage.notes().items()}

    def record(self, result: dict[str, Any]) -> dict[str, Any]:
        return {name: value for stage in self.stages for name, value in stage.record(result).items()}
