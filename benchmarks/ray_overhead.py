"""A finished run's seconds on Ray, beside the same steps' functions in this one process. Run it on the same machine.

A long step is stopped early and its time scaled up.
"""

import argparse
import json
import shutil
import tempfile
import time
from unittest.mock import Mock, patch

from factsum_ray.corpus.inputs import find_inputs
from factsum_ray.engine import shards
from factsum_ray.engine.capacity import Capacity, Node
from factsum_ray.pipeline.steps import Steps
from factsum_ray.stages.training_loops import load_examples
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run
from factsum_ray.store.steps import StepStore

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("run", help="a finished run")
arguments.add_argument("data", help="the data that it read")
arguments.add_argument("--seconds", type=float, default=45, help="spent on a step at most")
arguments.add_argument("--steps", nargs="*", help="only these")
options = arguments.parse_args()
run = Run.open(options.run)


class StoppedEarly(Exception):
    """Carries the seconds that the rest would have taken."""


def in_this_process(prepare, items, *_):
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


def plain_training_seconds(steps: Steps) -> float:
    from factsum_ray.hardware import pick_device
    from factsum_ray.seq2seq.models import load_model
    from factsum_ray.seq2seq.training import Training

    settings, started = run.recipe.train, time.perf_counter()
    rows, validation = load_examples(steps._shards("prompts"), settings, run.recipe.seed)
    training = Training(load_model(steps.model, pick_device(), settings.dropout), rows, validation, settings, 0)
    first_step = time.perf_counter()

    def watch(now: dict) -> None:
        if (spent := time.perf_counter() - first_step) > options.seconds:
            raise StoppedEarly(spent * (now["steps"] - now["step"]) / now["step"])

    rest = 0.0
    try:
        training.run(watch)
    except StoppedEarly as stopped:
        tenth = time.perf_counter()
        training.objective.evaluate(validation.pairs(range(len(validation) // 10), [0])).item()
        rest = stopped.args[0] + (10 * settings.epochs - 1) * (time.perf_counter() - tenth)
    return time.perf_counter() - started + rest


with tempfile.TemporaryDirectory() as scratch, patch.object(shards, "_execute", in_this_process):
    (run.out / "steps").copy_to(Location.of(scratch) / "steps")
    no_cluster = Mock(connect=lambda: Capacity([Node(cpus=1)]), shared=[])
    steps = Steps(run.recipe, find_inputs([options.data]), StepStore(Location.of(scratch), lambda _: None), no_cluster)
    steps.run()
    names = options.steps or [name for name in steps.done if name not in ("tokenizer", "tune")]
    plain = {name: plain_training_seconds(steps) if name == "train" else plain_seconds(steps, name) for name in names}
on_ray = {name: run.manifest["steps"][name]["seconds"] for name in plain}
print(json.dumps({name: {"ray": on_ray[name], "plain": round(plain[name], 1)} for name in plain}))
