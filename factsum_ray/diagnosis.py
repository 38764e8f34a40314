"""Tries this machine's GPU before any work depends on it, and names the cause and the remedy of each fault.

The GPU itself is tried in a child process, since a wrong kernel can crash, hang or spoil the process that runs it.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

OLDEST_DRIVERS = {11: 450, 12: 525, 13: 580}  # by the CUDA version that torch was built for
DRIVER_FILE = Path("/dev/nvidiactl")  # a container may have the GPU without nvidia-smi
LISTING_SECONDS = 30
TRIAL = [sys.executable, "-m", "factsum_ray.diagnosis"]


class Check(TypedDict):
    name: str
    ok: bool
    detail: str  # what was found; for a fault, its cause
    remedy: str  # "" if ok


def diagnose(seconds: float = 300) -> dict[str, Any]:
    """`device` ("cuda" or "cpu") and `operations` ("fused" or "plain") that work here, and the `checks` that show it.

    Having no GPU is no fault. Torch is then not even imported. `seconds` limits the trial of the GPU.
    """
    checks = list(_checks(seconds))
    passed = {check["name"] for check in checks if check["ok"]}
    return {
        "device": "cuda" if "computation" in passed else "cpu",
        "operations": "fused" if "kernels" in passed else "plain",
        "checks": checks,
    }


def _checks(seconds: float) -> Iterator[Check]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None and not visible.strip().startswith((*"0123456789", "GPU-", "MIG-")):
        yield _passed("gpu", f"none: CUDA_VISIBLE_DEVICES is '{visible}'")
        return
    cards, driver, complaint = _list_cards()
    if not cards and not DRIVER_FILE.exists():
        yield _passed("gpu", f"none: nvidia-smi says: {complaint}" if complaint else "none")
        return
    yield _passed("gpu", f"{', '.join(cards)}; driver {driver}" if cards else "there is an NVIDIA driver")

    import torch

    if torch.version.cuda is None:
        yield _failed(
            "torch",
            f"torch {torch.__version__} is a build for CPUs, so it cannot use the GPU",
            f"install a CUDA build: pip install --force-reinstall torch=={torch.__version__.partition('+')[0]}",
        )
        return
    yield _passed("torch", f"{torch.__version__}, built for CUDA {torch.version.cuda}")

    compiler = _compiler()
    found, ending = _run_trial(seconds, kernels=compiler["ok"])
    # An old driver is blamed only after a failure, since NVIDIA's compatibility package can make it work.
    if fault := found.get("computation", ending):
        yield _blame(fault, driver, torch.version.cuda, complaint)
        return
    yield _passed("computation", "the GPU multiplies matrices correctly")
    if not found.get("bf16"):
        yield _passed("precision", "the GPU has no bf16, so the plain operations run in fp32")
        return
    yield compiler
    if not compiler["ok"]:
        return
    if fault := found.get("kernels", ending):
        yield _failed("kernels", fault, "none is needed, since the plain operations run; `make gpu-check` tells more")
    else:
        yield _passed("kernels", "the fused operations train and decode as the plain ones do")


def _list_cards() -> tuple[list[str], str, str]:
    """The names of the machine's GPUs, the driver's version, and what nvidia-smi said if it failed."""
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, timeout=LISTING_SECONDS)
    except FileNotFoundError:
        return [], "", ""
    except (OSError, subprocess.TimeoutExpired) as error:
        return [], "", str(error)
    rows = [line.rsplit(",", 1) for line in listing.stdout.splitlines() if "," in line]
    if listing.returncode or not rows:
        return [], "", " ".join((listing.stdout + listing.stderr).split())
    return [name for name, _ in rows], rows[0][1].strip(), ""


def _blame(fault: str, driver: str, cuda: str, complaint: str) -> Check:
    oldest, major = OLDEST_DRIVERS.get(int(cuda.partition(".")[0]), 0), driver.partition(".")[0]
    if major.isdigit() and int(major) < oldest:
        return _failed(
            "driver",
            f"the NVIDIA driver is {driver}, but this torch, built for CUDA {cuda}, needs {oldest} or newer",
            f"update the driver to {oldest} or newer, or install a torch built for an older CUDA (see pytorch.org)",
        )
    return _failed(
        "computation",
        f"torch cannot compute on the GPU: {fault}" + (f"; nvidia-smi says: {complaint}" if complaint else ""),
        "check that nvidia-smi shows a free card, that CUDA_VISIBLE_DEVICES names it, and that this torch supports it",
    )


def _compiler() -> Check:
    """Triton builds its launcher as a C extension on first use. This looks where Triton looks."""
    names = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    scheme = sysconfig.get_default_scheme().replace("posix_local", "posix_prefix")
    header = Path(sysconfig.get_paths(scheme)["include"], "Python.h")
    missing = [] if any(map(shutil.which, names)) else [f"no C compiler ({' or '.join(names)})"]
    missing += [] if header.is_file() else [f"no {header}"]
    if not missing:
        return _passed("compiler", "a C compiler and Python.h are there")
    return _failed(
        "compiler",
        f"there is {' and '.join(missing)}, so Triton cannot build the fused kernels and the slower plain ones run",
        f"install them, as in: apt install gcc python{sysconfig.get_python_version()}-dev",
    )


def _run_trial(seconds: float, kernels: bool) -> tuple[dict[str, Any], str]:
    """What the child process found, and how it ended, which is the cause for whatever it did not get to."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [*TRIAL, *(["kernels"] if kernels else [])]
    try:
        trial = subprocess.run(command, capture_output=True, timeout=seconds, env=environment)
        last_words = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        output, ending = trial.stdout, f"the trial ended with status {trial.returncode}. {last_words}".strip()
    except subprocess.TimeoutExpired as late:
        output, ending = late.stdout or b"", f"the trial did not end in {seconds} seconds"
    findings = [json.loads(line) for line in output.splitlines() if line.startswith(b'{"')]
    return {name: value for finding in findings for name, value in finding.items()}, ending


def _trial(kernels: bool) -> Iterator[dict[str, Any]]:
    """The child process's findings, as it makes them. A fault is a text, and "" is none."""
    import torch

    from factsum_ray.hardware import gpu_fault, pick_device, pick_dtype

    bf16 = not gpu_fault() and pick_dtype(pick_device()) == torch.bfloat16
    yield {"computation": gpu_fault(), "bf16": bf16}
    if kernels and bf16:
        yield {"kernels": _kernel_fault()}


def _kernel_fault() -> str:
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    from factsum_ray.errors import FactsumError
    from factsum_ray.hardware import pick_device
    from factsum_ray.seq2seq.decoding import Decoder
    from factsum_ray.seq2seq.objective import Objective

    # One layer of T5-base, so that a run with that model finds its kernels already compiled in Triton's cache.
    config = T5Config(vocab_size=512, d_model=768, d_ff=3072, num_heads=12, num_layers=1, decoder_start_token_id=0)
    torch.manual_seed(0)
    model = T5ForConditionalGeneration(config).to(pick_device())
    try:
        training = Objective(model, torch.bfloat16, dropout=0.1, longest=1, token_budget=1)
        return training.path["reason"] or Decoder(model, torch.bfloat16).path["reason"]
    except FactsumError as error:
        return str(error)


def _passed(name: str, detail: str) -> Check:
    return {"name": name, "ok": True, "detail": detail, "remedy": ""}


def _failed(name: str, cause: str, remedy: str) -> Check:
    return {"name": name, "ok": False, "detail": cause, "remedy": remedy}


if __name__ == "__main__":
    for finding in _trial(kernels="kernels" in sys.argv):
        print(json.dumps(finding), flush=True)
