import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.training.parallel import workers_that_pay


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What each of four real workers saw."""
    folder = tmp_path_factory.mktemp("workers")
    command = [sys.executable, Path(__file__).with_name("four_workers.py"), folder]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "CUDA_VISIBLE_DEVICES": ""}
    parent = subprocess.Popen(command, env=env, start_new_session=True)
    try:
        parent.wait(180)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(parent.pid, signal.SIGKILL)
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(4)]


@given(st.dictionaries(st.integers(1, 32), st.floats(0.01, 10), min_size=1, max_size=3))
def test_the_chosen_workers_beat_any_fewer_and_nearly_any_more(seconds):
    chosen = workers_that_pay(seconds)
    for workers, taken in seconds.items():
        assert seconds[chosen] < taken if workers < chosen else seconds[chosen] <= 1.1 * taken


def test_a_small_gain_does_not_pay():
    assert workers_that_pay({1: 1.0, 2: 0.6, 6: 0.58}) == 2


def test_all_workers_agree_on_all_one_node_or_one(seen):
    def timings(*seconds):
        return [{"workers": workers, "seconds": taken} for workers, taken in zip((1, 3, 4), seconds, strict=True)]

    for worker in seen:
        assert worker["fast"]["timings"] == timings(12, 4, 3)
        assert worker["slow_network"] == [3, timings(12, 5, 23)]
        assert worker["all_slow"] == [1, timings(12, 24, 23)]
        assert worker["short"]["timings"] == timings(12, 24, 23)  # and it finished, sooner than a restart would


def test_workers_that_were_asked_for_are_not_timed_and_timing_changes_nothing(seen):
    assert seen[0]["asked"] == seen[0]["fast"] | {"timings": []}


def test_a_gradient_sent_in_bf16_is_close_to_the_exact_sum(seen):
    (error,) = {worker["bf16_error"] for worker in seen}
    assert 1e-4 < error < 1e-2


def test_a_first_sum_that_hangs_names_the_remedy(seen):
    for worker in seen[:3]:
        assert "could not sum one number in 0.3 seconds" in worker["no_link"]
        assert "NCCL_P2P_DISABLE=1" in worker["no_link"]
