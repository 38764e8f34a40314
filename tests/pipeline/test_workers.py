import logging
import os
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from factsum_ray.engine import workers
from factsum_ray.engine.capacity import Capacity, Node, plan_workers
from factsum_ray.engine.cluster import Cluster
from factsum_ray.errors import FactsumError
from factsum_ray.stages.training_loops import TooManyWorkers
from factsum_ray.store.location import Location

TIMINGS = [{"workers": 1, "seconds": 1.0}, {"workers": 2, "seconds": 3.5}]
GPUS = Node(16, 2, "A40")


def test_workers_that_do_not_pay_are_let_go(head, tmp_path, monkeypatch):
    def loop(folder, checkpoints, report):
        import ray
        from torch import distributed

        report.say("a notice")
        if distributed.get_world_size() > 1:
            raise TooManyWorkers(1, TIMINGS)
        groups = ray.util.placement_group_table().values()
        return {"held": [len(group["bundles"]) for group in groups if group["state"] != "REMOVED"]}

    monkeypatch.setattr("factsum_ray.progress.say", (said := []).append)
    level = logging.getLogger("ray.train").level
    with patch.dict(os.environ, head), Cluster() as cluster:
        scaling = plan_workers(cluster.connect(), 2, 24)
        result = workers.run_workers(cluster, loop, lambda: scaling, Location.of(tmp_path / "train-0"))
    assert result == {"held": [1], "worker_timings": TIMINGS}
    assert said.count("train: a notice") == 1
    assert any("using 1 of 2 workers" in line and "1 s with 1, 3.5 s with 2" in line for line in said)
    assert logging.getLogger("ray.train").level == level


@pytest.fixture
def run_attempts(monkeypatch, tmp_path):
    """Runs the driver's side alone. Each attempt has these nodes and this outcome. Returns what each asked for."""

    def run(*attempts):
        asked = []

        def attempt(cluster, loop, scaling, *_):
            outcome = attempts[len(asked)][1]
            asked.append((scaling["num_workers"], scaling.get("placement_strategy")))
            if outcome:
                raise outcome
            return {}

        monkeypatch.setattr(workers, "_attempt", attempt)
        with ExitStack() as cluster:
            cluster.connect, cluster.wait_for = lambda: Capacity(attempts[len(asked)][0]), lambda need: None
            workers.run_workers(cluster, None, lambda: plan_workers(cluster.connect(), None, 24), Location.of(tmp_path))
        return asked

    return run


def death(text):
    from ray.train import WorkerGroupError

    return WorkerGroupError(text, {})


def test_a_retry_keeps_to_fewer_workers_and_a_slow_start_is_no_death(run_attempts):
    from ray.train import ControllerError
    from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError

    slow_starts = [([GPUS] * 3, ControllerError(WorkerGroupStartupTimeoutError(2)))] * 3
    asked = run_attempts(
        ([GPUS] * 3, TooManyWorkers(2, TIMINGS)), *slow_starts, ([GPUS] * 3, death("lost")), ([Node(8, 1)] * 4, None)
    )
    assert asked == [(6, None), *[(2, "STRICT_PACK")] * 4, (2, None)]


@pytest.mark.parametrize(
    ("text", "memory"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory.\nRuntimeError: Connection reset by peer", True),
        ("RuntimeError: DefaultCPUAllocator: can't allocate memory", True),
        ("Task was killed due to the node running low on memory.", True),
        ("Some common causes include: (1) the process was killed by the OOM killer due to high memory usage", False),
        ("RuntimeError: Failed to find C compiler.", False),
    ],
)
def test_a_smaller_budget_is_advised_only_when_memory_ran_out(run_attempts, text, memory):
    with pytest.raises(FactsumError, match="keeps failing") as failure:
        run_attempts(*[([GPUS], death(text))] * 3)
    assert text.splitlines()[0] in str(failure.value)
    assert ("train.token_budget" in str(failure.value)) == memory
