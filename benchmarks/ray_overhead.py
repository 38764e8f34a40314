"""A finished run's seconds on Ray, beside the same steps' functions in this one process. Run it on the same machine.

A long step is stopped early and its time scaled up. Training's loop is the same with and without Ray, so the time that
it logged stands for the plain function.
"""

import argparse
import json
import shutil
import tempfile
import time
from unittest.mock import Mock, patch

from factsum_ray.corpus.inputs import find_inputs
from factsum_ray.pipeline import shards
from factsum_ray.pipeline.cluster import Capacity
from factsum_ray.pipeline.steps import Steps
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run
from factsum_ray.store.steps import StepStore

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("run", help="a finished run")
arguments.add_argument("data", help="the data that it read")
arguments.add_argument("--seconds", type=float, default=45, help="spent on a step at most")
options = arguments.parse_args()
run = Run.open(options.run)


class StoppedEarly(Exception):
    """Carries the seconds that the rest would have taken."""


def in_this_process(prepare, items, pool):
    function, started = prepare(), time.perf_counter()
    for done, (number, item) in enumerate(items.items(), 1):
        yield number, function(item)
        if (spent := time.perf_counter() - started) > options.seconds:
            raise StoppedEarly(spent * (len(items) - done) / done)


def plain_seconds(steps: Steps, name: str) -> float:
    folder = steps.done[name].folder.uri
    shutil.move(folder, f"{folder}.kept")
    started, rest = time.perf_counter(), 0.0
    try:
        getattr(steps, name)()
    except StoppedEarly as stopped:
        (rest,) = stopped.args
    seconds = time.perf_counter() - started + rest
    shutil.rmtree(folder)
    shutil.move(f"{folder}.kept", folder)
    return seconds


with tempfile.TemporaryDirectory() as scratch, patch.object(shards, "_execute", in_this_process):
    (run.out / "steps").copy_to(Location.of(scratch) / "steps")
    no_cluster = Mock(connect=lambda: Capacity(cpus=1, gpus=0, node_cpus=1, cpus_a_gpu=1))
    steps = Steps(run.recipe, find_inputs([options.data]), StepStore(Location.of(scratch), lambda _: None), no_cluster)
    steps.run()
    plain = {name: plain_seconds(steps, name) for name in steps.done if name not in ("tokenizer", "tune", "train")}
training = run.manifest["training"]
plain["train"] = training["rows"] * run.recipe.train.epochs / training["examples_per_second"]
on_ray = {name: run.manifest["steps"][name]["seconds"] for name in plain}
print(json.dumps({name: {"ray": on_ray[name], "plain": round(plain[name], 1)} for name in plain}))
