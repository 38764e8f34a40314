"""Seconds that each command takes on one report, beside what loading its models takes. The least of three tries."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from factsum_ray.config import ExtractSettings
from factsum_ray.store.runs import MODEL, Run

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("data", help="a file of reports, of which the first is used")
arguments.add_argument("run", help="a finished run")
options = arguments.parse_args()
run = Run.open(options.run)


def seconds(*command: object) -> float:
    tries = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        tries.append(time.perf_counter() - started)
    return round(min(tries), 2)


def loading(embedder: str, summariser: str = "") -> float:
    code = f"from factsum_ray.extraction.sbert import load_sbert; load_sbert({embedder!r}, 'auto')"
    if summariser:
        code += f"; from factsum_ray.seq2seq.models import load_model; load_model({summariser!r}, 'cpu')"
    return seconds(sys.executable, "-c", code)


factsum = Path(sys.executable).with_name("factsum")
with tempfile.TemporaryDirectory() as folder:
    one = Path(folder, "one.jsonl")
    record = json.loads(subprocess.check_output([factsum, "read", options.data]).splitlines()[0])
    one.write_text(json.dumps(record | {"summary": record["report"][:400]}))
    results = {
        "--help": seconds(factsum, "--help"),
        "read": seconds(factsum, "read", one),
        "score": seconds(factsum, "score", one),
        "summarize": seconds(factsum, "summarize", one),
        "loading the embedder": loading(ExtractSettings().model),
        "extract": seconds(factsum, "extract", one),
        "loading the run's models": loading(run.embedder, run.step("train", MODEL).uri),
        "summarize --run": seconds(factsum, "summarize", one, "--run", options.run),
    }
print(json.dumps(results))
