"""What a cluster has or can grow to, and how much of it a pool of actors or a training asks for.

Plans are made from each node's shape, because totals do not show what fits on one machine.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from factsum_ray.errors import FactsumError

ACCELERATOR = "ray.io/accelerator-type"
PREFERRED_ACCELERATORS = ("A100", "A40")
LEAST_ROWS_PER_WORKER = 3  # in a step; with fewer, summing gradients takes longer than computing them


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int = 0
    accelerator: str = ""  # its label, if it has one
    up: bool = True  # if not, the autoscaler can start it
    head: bool = False

    def places(self, cpus: float, gpus: float) -> int:
        """How many actors of this size fit on the node."""
        return min(int(present / asked) for present, asked in ((self.cpus, cpus), (self.gpus, gpus)) if asked)

    def has(self, names: Collection[str]) -> bool:
        """Whether its accelerator is one of these. `A100` also matches a label such as `A100-80G`."""
        return any(f"{self.accelerator}-".upper().startswith(f"{name}-".upper()) for name in names)


@dataclass(frozen=True)
class Capacity:
    nodes: Sequence[Node]
    most_workers: int | None = None  # the autoscaler's limit over all its node types

    def where(self, keep: Callable[[Node], object]) -> "Capacity":
        return replace(self, nodes=list(filter(keep, self.nodes)))

    def labelled(self, accelerators: Collection[str]) -> "Capacity":
        return self.where(lambda node: node.accelerator in accelerators)

    def places(self, cpus: float = 0, gpus: float = 0) -> int:
        """How many actors of this size can run at once."""
        workers = sorted((node.places(cpus, gpus) for node in self.nodes if not node.head), reverse=True)
        return sum(workers[: self.most_workers]) + sum(node.places(cpus, gpus) for node in self.nodes if node.head)

    def for_cpu_work(self) -> "Capacity":
        """The nodes for CPU work, which never starts a GPU node, unless no other node has CPUs."""
        usable = self.where(lambda node: node.cpus and (node.up or not node.gpus))
        return usable if usable.nodes else replace(self, nodes=[node for node in self.nodes if node.cpus][:1])

    @property
    def cpus(self) -> int:
        return self.for_cpu_work().places(cpus=1)

    @property
    def gpus(self) -> int:
        return self.places(gpus=1)

    @property
    def cpus_a_gpu(self) -> int:
        return min(node.cpus // node.gpus for node in self.nodes if node.gpus)

    @property
    def accelerators(self) -> list[str]:
        return sorted({node.accelerator for node in self.nodes if node.gpus})


@dataclass(frozen=True)
class Pool:
    """Actors that each load a model once."""

    actors: int
    cpus: float
    gpus: float = 0

    @classmethod
    def on_gpus(cls, capacity: Capacity, actors_a_gpu: int) -> "Pool":
        sharing = max(1, min(actors_a_gpu, capacity.cpus_a_gpu))
        return cls(capacity.gpus * sharing, min(4, capacity.cpus_a_gpu // sharing), 1 / sharing)

    @classmethod
    def on_cpus(cls, capacity: Capacity, items: int, least_cpus: int = 1) -> "Pool":
        """A pool with one core for each actor, or with more if too few items would leave running cores idle."""
        usable = capacity.for_cpu_work()
        cpus = max(min(least_cpus, _widest(usable)), _widest(usable.where(lambda node: node.up), items))
        return cls(usable.places(cpus), cpus)

    @classmethod
    def for_decoding(cls, capacity: Capacity, items: int) -> "Pool":
        """An actor for each GPU. On CPUs an actor needs gigabytes, so on a large machine each gets several cores."""
        if capacity.gpus:
            return cls.on_gpus(capacity, 1)
        return cls.on_cpus(capacity, items, least_cpus=min(4, _widest(capacity) // 2))


def for_training(capacity: Capacity, accelerators: Sequence[str], workers: int | None) -> Capacity:
    """The nodes with these accelerators. If none is named: the preferred kinds if there are enough, or else all."""
    wanted = capacity.where(lambda node: node.has(accelerators or PREFERRED_ACCELERATORS))
    if wanted.gpus >= (workers or 1):
        return wanted
    if not accelerators:
        return capacity
    kinds = [f"{capacity.labelled([name]).gpus} {name or 'unlabelled'}" for name in capacity.accelerators]
    raise FactsumError(
        f"train.accelerators=[{','.join(accelerators)}] needs {_counted(workers or 1, 'such GPU')}, and this cluster "
        f"can have {'only these: ' + ', '.join(kinds) if kinds else 'no GPU at all'}. "
        f"Change the setting, or add a node type with the label {ACCELERATOR}"
    )


def plan_workers(
    capacity: Capacity, asked: int | None, batch_size: int, sharing: int = 1, accelerators: Sequence[str] = ()
) -> dict[str, Any]:
    """Ray Train's scaling settings, for one of `sharing` trainings that run side by side."""
    capacity = for_training(capacity, accelerators, asked)
    available, kind = (capacity.gpus, "GPU") if capacity.gpus else (capacity.cpus, "CPU")
    if asked and asked > available:
        raise FactsumError(
            f"train.workers={asked} needs {asked} {kind}s, and this cluster can have only {available}: "
            "lower it or add nodes, and repeat the command"
        )
    if not capacity.gpus:
        workers = asked or 1
        cpus = _widest(capacity, workers * sharing)
        return {"num_workers": workers, "use_gpu": False, "resources_per_worker": {"CPU": cpus}}
    useful = min(capacity.gpus // sharing, batch_size // LEAST_ROWS_PER_WORKER)
    by_label = all(node.has(accelerators or PREFERRED_ACCELERATORS) for node in capacity.nodes)
    return {
        "num_workers": asked or _whole_nodes(capacity, useful),
        "use_gpu": True,
        "resources_per_worker": {"GPU": 1, "CPU": min(4, capacity.cpus_a_gpu)},
        "label_selector": {ACCELERATOR: f"in({','.join(capacity.accelerators)})"} if by_label else None,
    }


@dataclass(frozen=True)
class Need:
    """What must be free at once for some work to begin."""

    count: int = 1
    cpus: float = 1
    gpus: float = 0
    selector: dict[str, str] | None = None

    @classmethod
    def of_pool(cls, pool: Pool | None) -> "Need":
        """Room for one of the pool's actors, or for one task if there is no pool."""
        return cls(1, pool.cpus, pool.gpus) if pool else cls()

    @classmethod
    def of_training(cls, scaling: dict[str, Any]) -> "Need":
        resources = scaling["resources_per_worker"]
        return cls(scaling["num_workers"], resources["CPU"], resources.get("GPU", 0), scaling.get("label_selector"))

    @property
    def accelerators(self) -> list[str]:
        return self.selector[ACCELERATOR].removeprefix("in(").removesuffix(")").split(",") if self.selector else []

    def fits(self, capacity: Capacity) -> bool:
        matching = capacity.labelled(self.accelerators) if self.selector else capacity
        return matching.places(self.cpus, self.gpus) >= self.count

    def __str__(self) -> str:
        kinds = f" ({' or '.join(self.accelerators)})" if self.selector else ""
        gpus = f"{_counted(self.gpus, 'GPU')}{kinds} and " if self.gpus else ""
        return f"{_counted(self.count, 'worker')} with {gpus}{_counted(self.cpus, 'CPU')}"


def _widest(capacity: Capacity, actors: int = 1) -> int:
    """The most CPUs that each of so many actors can have, and at least one."""
    cpus = 1
    while capacity.places(cpus + 1) >= max(actors, 1):
        cpus += 1
    return cpus


def _whole_nodes(capacity: Capacity, gpus: int) -> int:
    """`gpus` rounded down to whole nodes, because part of another node is not worth its price or its network."""
    filled = accumulate(sorted((node.gpus for node in capacity.nodes), reverse=True))
    return max(1, max((total for total in filled if total <= gpus), default=gpus))


def _counted(count: float, noun: str) -> str:
    return f"{round(count, 2):g} {noun}{'s' * (count > 1)}"
