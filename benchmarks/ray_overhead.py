"""A finished run's seconds on Ray, beside the same steps in this one process. Run it on the same machine.

A long step is stopped early and its time scaled up, which leaves the validation out of `train`.
"""

import argparse
import json
import shutil
import tempfile
import time

from factsum_ray import progress
from factsum_ray.commands.run import begin_run
from factsum_ray.corpus.inputs import find_inputs
from factsum_ray.engine.executor import Engine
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


def stop_early(meter: progress.Meter, done: int, note: str = "") -> None:
    meter.done = done
    if meter.total and done > meter.skipped and (spent := time.monotonic() - meter.started) > options.seconds:
        raise StoppedEarly(spent * (meter.total - done) / (done - meter.skipped))


def seconds_without_ray(store: StepStore, name: str) -> float:
    steps = begin_run(run.recipe, find_inputs([options.data]), store)
    place = [stage.name for stage in steps.stages].index(name)
    steps.run(Engine(), place)
    folder = (store.root.parent / run.manifest["steps"][name]["folder"]).uri
    shutil.move(folder, f"{folder}.kept")
    started, rest = time.perf_counter(), 0.0
    try:
        steps.run(Engine(), place + 1)
    except StoppedEarly as stopped:
        (rest,) = stopped.args
    seconds = time.perf_counter() - started + rest
    shutil.rmtree(folder, ignore_errors=True)
    shutil.move(f"{folder}.kept", folder)
    return round(seconds, 1)


progress.Meter.update = stop_early
with tempfile.TemporaryDirectory() as scratch:
    (run.out / "steps").copy_to(Location.of(scratch) / "steps")
    store, stored = StepStore(Location.of(scratch), lambda _: None), run.manifest["steps"]
    names = options.steps or [name for name in stored if name not in ("tokenizer", "tune")]
    seconds = {name: {"ray": stored[name]["seconds"], "plain": seconds_without_ray(store, name)} for name in names}
print(json.dumps(seconds))
