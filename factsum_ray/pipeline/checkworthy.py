"""Batches of transcripts on a pool of actors, each of which loads the embedder once."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from factsum_ray.engine.capacity import Pool
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.shards import each

BATCHES_A_CORE = 200  # in one round: minutes of work, against seconds to start the pool, and 20 MB of text
ACTORS_A_GPU = 8  # the measures are taken on the CPU


def on_cluster(score: Callable[[Any], Any], batches: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
    """Each batch with its result, in order. The driver holds one round at a time, and workers need no shared disk."""
    with Cluster() as cluster:
        capacity = cluster.connect()
        while items := list(enumerate(islice(batches, BATCHES_A_CORE * capacity.cpus))):
            pool = Pool.on_gpus(capacity, ACTORS_A_GPU) if capacity.gpus else Pool.on_cpus(capacity, len(items))
            finished, turn = {}, 0
            for (place, batch), result in each(cluster, lambda: lambda item: score(item[1]), items, pool):
                finished[place] = batch, result
                while turn in finished:
                    yield finished.pop(turn)
                    turn += 1
