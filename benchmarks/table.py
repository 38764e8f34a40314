"""Runs every benchmark that has peers, on this machine's device, and prints one table."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("data", help="a file of real reports with justifications, for the extraction benchmarks")
data = arguments.parse_args().data
if not Path(data).exists():
    sys.exit(f"{data} is missing: run `make bench DATA=FILE` with a file of fact-checks")

BENCHMARKS = {
    "fine-tune": ["train.py"],
    "decode": ["decode.py"],
    "split + embed + LOF, MiniLM": ["extract.py", data],
    "split + embed + LOF, static": ["extract.py", data, "--vectors", "static"],
}

lines = ["| work | unit | ours | peak GiB | peer | its rate | ratio |", "|---|---|--:|--:|---|--:|--:|"]
for work, (script, *options) in BENCHMARKS.items():
    command = [sys.executable, Path(__file__).with_name(script), *options]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    print(json.dumps(result), file=sys.stderr)  # with the figures that the table has no room for
    with_shortcuts = {f"*{name}*": rate for name, rate in result.get("peers_with_our_shortcuts", {}).items()}
    ours = f"{result.get('work', work)} | {result['unit']} | {result['ours']:,.2f} | {result['peak_memory_gib']}"
    for peer, rate in (result["peers"] | with_shortcuts).items():
        lines.append(f"| {ours} | {peer} | {rate:,.2f} | {result['ours'] / rate:.2f}× |")
        ours = " | | |"
print("\n".join([*lines, "", f"On {result['device']}. Peers in italics are given shortcuts."]))
