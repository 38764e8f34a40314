"""What data-parallel workers do together. Without `torch.distributed` there is one worker, and nothing is sent."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import torch
from torch import Tensor, distributed

from factsum_ray.errors import FactsumError

FIRST_SUM_SECONDS = 60
VALUES_PER_SUM = 1 << 25  # bounds the memory that a gradient's bf16 copy takes
TIMED_REPEATS = 3  # the fastest counts, because the first compiles kernels and opens connections
LEAST_SPEED_UP = 1.1  # for which more workers are worth their price


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def workers() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def summed(values: Tensor) -> Tensor:
    """`values`, summed in place over all workers."""
    if workers() > 1:
        distributed.all_reduce(values)
    return values


def gathered(value: Any) -> list[Any]:
    """Each worker's value, by rank."""
    values = [value] * workers()
    if workers() > 1:
        distributed.all_gather_object(values, value)
    return values


def sum_gradient(gradient: Tensor, dtype: torch.dtype, group: Any = None) -> None:
    """Sums a flat gradient over the workers, sending it as `dtype`. It stays in place, where CUDA graphs expect it."""
    if workers() == 1:
        return
    if dtype == gradient.dtype:
        distributed.all_reduce(gradient, group=group)
        return
    for part in gradient.split(VALUES_PER_SUM):
        distributed.all_reduce(sent := part.to(dtype), group=group)
        part.copy_(sent)


def require_link(device: torch.device, seconds: float = FIRST_SUM_SECONDS) -> None:
    """Sums one number over the workers, and raises if the right answer does not come in time."""
    total: Future[float] = Future()

    def add() -> None:
        try:
            total.set_result(summed(torch.ones(1, device=device)).item())
        except Exception as error:
            total.set_exception(error)

    # NCCL's own time limit cannot do this: its watchdog ends the process, and raises nothing that Python could explain.
    threading.Thread(target=add, daemon=True).start()
    try:
        if total.result(seconds) == workers():
            return
        fault = "got a wrong sum of one number"
    except TimeoutError:
        fault = f"could not sum one number in {seconds:g} seconds"
    raise FactsumError(
        f"the {workers()} training workers {fault}. If their GPUs share a machine, set NCCL_P2P_DISABLE=1 on it. "
        "Between machines, check the firewall and NCCL_SOCKET_IFNAME (GLOO_SOCKET_IFNAME for CPUs). "
        "Or set train.workers=1. Then repeat the command"
    )


def time_teams(step: Callable[[int, int, Any], None]) -> dict[int, float]:
    """The seconds that `step(rank, workers, group)` takes one worker, the largest node's workers, and all workers.

    The keys are the numbers of workers. All workers call this together, and get the same answer.
    """
    nodes = gathered(os.environ.get("NODE_RANK"))  # set by Ray Train
    largest = max(nodes, key=nodes.count)
    on_node = [number for number, node in enumerate(nodes) if node == largest]
    teams = {len(team): team for team in (on_node[:1], on_node, list(range(workers())))}
    seconds = {}
    for size, team in teams.items():
        group = distributed.new_group(team) if 1 < size < workers() else None
        timings = []
        for _ in range(TIMED_REPEATS if rank() in team else 0):
            started = time.perf_counter()
            step(team.index(rank()), size, group)
            timings.append(time.perf_counter() - started)
        seconds[size] = max(gathered(min(timings, default=0.0)))
        if group is not None and rank() in team:
            distributed.destroy_process_group(group)
    return seconds


def workers_that_pay(seconds: dict[int, float]) -> int:
    """The fewest workers whose step is nearly as fast as the fastest."""
    return min(size for size, taken in seconds.items() if taken <= LEAST_SPEED_UP * min(seconds.values()))
