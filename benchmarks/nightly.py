"""Seconds that a night of 100 new records takes against archives of 10,000 and 100,000. The least of three nights.

The archives are filled by the job itself, with a stand-in for the models. Their claims are spliced from real ones and
their reports are one sentence, since no night reads an old report.
"""

import argparse
import json
import random
import tempfile
import time
from unittest.mock import patch

import factsum_ray
from factsum_ray.commands import rescore_batches
from factsum_ray.commands.rescore import Rescorer
from factsum_ray.commands.rescore_batches import Done
from factsum_ray.store.location import Location

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("data", help="a file of at least 100 fact-checks")
arguments.add_argument("run", help="a finished run")
arguments.add_argument("--out", help="an empty folder or s3:// address; by default a temporary folder")
arguments.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
arguments.add_argument("--tries", type=int, default=3)
options = arguments.parse_args()
records, chance = factsum_ray.read(options.data), random.Random(0)


def fill(home: Location, size: int) -> None:
    """Leaves the state that nights over `size` records leave, without their results."""

    def spliced(number: int) -> dict:
        first, second = (chance.choice(records) for _ in range(2))
        claim = " ".join(first["claim"].split()[:9] + second["claim"].split()[9:])
        return first | {"id": f"old-{number}", "claim": claim, "report": "It is so.", "justification": ""}

    def skip_models(_rescorer: Rescorer, _run: str, pending) -> list:
        return [({}, Done(dict(zip(pending["key"].to_pylist(), pending["digest"].to_pylist(), strict=True)), [], []))]

    for first in range(0, size, 100):
        (home / "inbox" / f"old-{first}.jsonl").write_json_lines(map(spliced, range(first, first + 100)))
    with patch.object(Rescorer, "_work", skip_models):
        factsum_ray.nightly((home / "inbox").uri, run=options.run, out=(home / "out").uri, date="2030-01-01")


def night(home: Location, number: int) -> tuple[float, float]:
    """Seconds in all, and outside the models."""
    new = [record | {"id": f"new-{number}-{record['id']}"} for record in records[:100]]
    (home / "inbox" / f"new-{number}.jsonl").write_json_lines(new)
    in_models, load = 0.0, rescore_batches.load_stages

    def timed(function):
        def call(*given):
            nonlocal in_models
            started = time.perf_counter()
            result = function(*given)
            in_models += time.perf_counter() - started
            return result

        return call

    started = time.perf_counter()
    with patch.object(rescore_batches, "load_stages", timed(lambda *given: timed(load(*given)))):
        report = factsum_ray.nightly((home / "inbox").uri, out=(home / "out").uri, date=f"2030-02-{number + 1:02}")
    assert report["records"] == len(new)
    seconds = time.perf_counter() - started
    return seconds, seconds - in_models


with tempfile.TemporaryDirectory() as scratch:
    homes = {size: Location.of(options.out or scratch) / str(size) for size in options.sizes}
    for size, home in homes.items():
        fill(home, size)
    # In turn, so that a busy moment hits every size alike.
    nights = [{size: night(home, number) for size, home in homes.items()} for number in range(options.tries)]
    for size in homes:
        whole, outside = (round(min(own[size][part] for own in nights), 2) for part in (0, 1))
        print(json.dumps({"archive": size, "seconds": whole, "seconds outside the models": outside}))
