"""Balanced accuracy of `factsum check` on sets whose summaries people labelled as supported or not."""

import argparse
import gzip
import hashlib
import json
import time
from pathlib import Path

from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from factsum_ray.commands.check import check_rows
from factsum_ray.evaluate.faithfulness import UNSUPPORTED_SENTENCE

HALVES = ("tuning", "held-out")


def read_half(path: Path, half: str) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = map(json.loads, lines)
        return [row for row in rows if HALVES[hashlib.sha256(row["id"].encode()).digest()[0] % 2] == half]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help=".jsonl.gz with id, report, summary and supported")
    parser.add_argument("--half", choices=HALVES, default="held-out", help="rows are halved by a hash of their id")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="such as check.model=null")
    options = parser.parse_args()
    for path in options.files:
        rows, start = read_half(path, options.half), time.process_time()
        labels = [row.pop("supported") for row in rows]
        checked = list(check_rows(rows, options.set))
        passed = [all(flag["kind"] != UNSUPPORTED_SENTENCE for flag in row["flags"]) for row in checked]
        result = {
            "set": path.name.partition(".")[0],
            "rows": len(rows),
            "balanced_accuracy": round(100 * balanced_accuracy_score(labels, passed), 1),
            "auc": round(roc_auc_score(labels, [row["support"] for row in checked]), 3),
            "sentences": sum(len(row["evidence"]) for row in checked),
            "cpu_seconds": round(time.process_time() - start, 1),
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
