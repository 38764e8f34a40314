"""A large night's batches on a pool of actors, each of which loads the run's models once."""

from collections.abc import Callable, Iterator
from typing import Any

from factsum_ray.commands.summarize import GPU_ROWS_AT_ONCE, ROWS_AT_ONCE
from factsum_ray.engine.capacity import Pool
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.shards import each


def on_cluster(
    cluster: Cluster, prepare: Callable[[], Callable[[Any], Any]], in_batches: Callable[[int], list[Any]]
) -> Iterator[tuple[Any, Any]]:
    capacity = cluster.connect()
    batches = in_batches(GPU_ROWS_AT_ONCE if capacity.gpus else ROWS_AT_ONCE)
    return each(cluster, prepare, batches, Pool.for_decoding(capacity, len(batches)))
