"""A user's own Ray program, for test_users_ray.py. It prints what it found."""

import json
import logging
import os
import signal
import sys

import ray
import ray.data
import ray.train
import transformers

import factsum_ray

run, reports, out = sys.argv[1:]
ray.init(logging_level=logging.WARNING)


def settings():
    loggers = [logging.getLogger(name) for name in (None, "ray", "ray.data", "ray.train", "transformers")]
    return {
        "levels": [logger.level for logger in loggers],
        "root handlers": len(loggers[0].handlers),
        "context": repr(ray.data.DataContext.get_current()),
        "bars": transformers.logging.is_progress_bar_enabled(),
        "environment": dict(os.environ),
        "signals": [repr(signal.getsignal(number)) for number in (signal.SIGINT, signal.SIGTERM)],
        "connected": ray.is_initialized(),
    }


with open(reports) as file:  # noqa: PTH123
    rows = [row | {"id": number, "summary": "mine"} for number, row in enumerate(map(json.loads, file))]
rows[1]["report"] = ""
dataset = ray.data.from_items(rows, override_num_blocks=3)
pool = ray.data.ActorPoolStrategy(size=1)
mapped = dataset.map_batches(factsum_ray.Summarizer, fn_constructor_kwargs={"run": run}, compute=pool, batch_size=4)
found = {"mapped": sorted(mapped.take_all(), key=lambda row: row["id"])}
del mapped

found["before"] = settings()
found["corpus"] = factsum_ray.summarize_corpus(dataset, run=run, out=out)
found["direct"] = factsum_ray.summarize(rows, run=run)
found["after"] = settings()
with open(f"{out}.json", "w") as file:  # noqa: PTH123
    json.dump(found, file)
