"""Tries a GPU for correctness, memory and speed, and writes one JSON file. It needs no network, data or Ray.

Each part has a process and a time limit of its own, so one that crashes or hangs loses no other. Without a usable GPU,
every part is rehearsed at a tiny size on the CPU.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from factsum_ray.diagnosis import diagnose

TOTAL_SECONDS = 460  # a slow part takes time from the last ones, so the most telling come first
DIAGNOSIS_SECONDS = 150  # it compiles most of the kernels
REHEARSAL = "There is no usable GPU, so this is a rehearsal at a tiny size on the CPU. It says nothing about any GPU."

# Each part's limit in seconds, its command, and what a rehearsal adds to the command.
TINY_TRAINING = "--tokens 32 --rows 8 --batch 2 --peer-steps 1"
TINY_DECODING = "--model t5-tiny --tokens 32 --reports 2 --length 4"
PARTS = {
    "training against stock": (75, "agreement.py training", ""),
    "decoding against stock": (50, "agreement.py decoding", ""),
    "mT5-base under 40 GB": (
        80,
        "train.py --model mt5-base --memory-gib 37.2 --rows 240 --epochs 1 --peers none",
        f"--model mt5-tiny {TINY_TRAINING}",
    ),
    "training speed": (
        100,
        "train.py --rows 2400 --epochs 1 --peer-steps 8 --peers eager",
        f"--model t5-tiny {TINY_TRAINING}",
    ),
    "decoding speed": (90, "decode.py --reports 512 --peers 128", f"{TINY_DECODING} --peers stock"),
    "embedding against stock, and its speed": (40, "agreement.py embedding", ""),
    "training speed, plain operations": (
        60,
        "train.py --operations plain --rows 720 --epochs 1 --peers none",
        f"--model t5-tiny {TINY_TRAINING}",
    ),
    "decoding speed, plain operations": (60, "decode.py --operations plain --reports 256 --peers none", TINY_DECODING),
}


def run_part(command: list[str], seconds: float, environment: dict[str, str]) -> dict[str, Any]:
    """The JSON on the command's last line with `ok`, or else `error` and the end of what it printed."""
    started, pipe = time.monotonic(), subprocess.PIPE
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, text=True, env=environment, start_new_session=True
    ) as part:
        try:
            output, log = part.communicate(timeout=seconds)
            error = f"it ended with status {part.returncode}" if part.returncode else ""
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(part.pid, signal.SIGKILL)  # with its children, which would keep the pipes open
            if isinstance(stop, KeyboardInterrupt):
                raise
            (output, log), error = part.communicate(), f"it did not end in {seconds:.0f} seconds"
    result = {"error": error, "log": (output + log)[-3000:]} if error else json.loads(output.splitlines()[-1])
    # A part that fell back to the plain operations ran, but not what it was meant to try.
    ok = not error and not result.get("faults") and not result.get("path", {}).get("reason")
    return {"ok": ok, "seconds": round(time.monotonic() - started, 1), **result}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("out", type=Path, help="the JSON file to write")
    out, deadline = arguments.parse_args().out, time.monotonic() + TOTAL_SECONDS

    machine = diagnose(DIAGNOSIS_SECONDS)
    rehearsal = machine["device"] == "cpu"
    for check in machine["checks"]:
        print(f"{check['name']}: {check['detail']}. {check['remedy']}".strip(), flush=True)
    environment = os.environ | {"HF_HUB_OFFLINE": "1"} | ({"CUDA_VISIBLE_DEVICES": ""} if rehearsal else {})
    report = {
        "ok": False,
        "rehearsal": rehearsal,
        "note": REHEARSAL if rehearsal else "",
        "versions": {name: version(name) for name in ("torch", "transformers")},
        "diagnosis": machine,
        "parts": {},
    }
    for name, (limit, line, tiny) in PARTS.items():
        script, *options = f"{line} {tiny if rehearsal else ''}".split()
        command = [sys.executable, str(Path(__file__).with_name(script)), *options]
        seconds = max(0.0, min(TOTAL_SECONDS if rehearsal else limit, deadline - time.monotonic()))
        part = report["parts"][name] = run_part(command, seconds, environment)
        print(f"{name}: {'ok' if part['ok'] else 'FAILED'} in {part['seconds']} s", flush=True)
        out.write_text(json.dumps(report, indent=2))
    report["ok"] = all(entry["ok"] for entry in [*machine["checks"], *report["parts"].values()])
    out.write_text(json.dumps(report, indent=2))
    print(f"Wrote {out}. {report['note']}".strip())
    sys.exit(0 if report["ok"] else 1)


if __name__ == "__main__":
    main()
