import os
import subprocess
import sys
import sysconfig
import warnings

import pytest
import torch

from factsum_ray import diagnosis, hardware
from factsum_ray.diagnosis import diagnose

WORKS = """print('{"computation": "", "bf16": true}', flush=True)"""
KERNELS_WORK = f"""{WORKS}\nif "kernels" in sys.argv: print('{{"kernels": ""}}')"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with only these programs. `trial` is Python that stands in for the child process."""

    def build(driver="580.65.06", cuda="13.0", gcc=True, header=True, trial=None):
        programs = {"nvidia-smi": f"echo 'NVIDIA A40, {driver}'"} if driver else {}
        for name, line in (programs | ({"gcc": ":"} if gcc else {})).items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
            (tmp_path / name).chmod(0o755)
        if header:
            (tmp_path / "Python.h").touch()
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CC", raising=False)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")  # so that the real trial fails on a real GPU too
        monkeypatch.setattr(sysconfig, "get_paths", lambda scheme: {"include": tmp_path})
        monkeypatch.setattr(diagnosis, "DRIVER_FILE", tmp_path / "nvidiactl")
        monkeypatch.setattr(torch.version, "cuda", cuda)
        if trial:
            monkeypatch.setattr(diagnosis, "TRIAL", [sys.executable, "-c", f"import os, sys, time\n{trial}"])

    return build


def outcome(seconds=300):
    found = diagnose(seconds)
    faults = {check["name"]: f"{check['detail']} {check['remedy']}" for check in found["checks"] if not check["ok"]}
    assert all(bool(check["remedy"]) != check["ok"] for check in found["checks"])
    return found["device"], found["operations"], faults


def test_a_sound_machine_takes_the_fused_operations(machine):
    machine(trial=KERNELS_WORK)
    assert outcome() == ("cuda", "fused", {})


def test_having_no_gpu_is_no_fault(machine):
    machine(driver=None)
    assert outcome() == ("cpu", "plain", {})


@pytest.mark.parametrize("visible", ["", "-1"])
def test_a_hidden_gpu_is_left_alone_and_torch_is_not_imported(machine, visible):
    machine()
    script = "import sys; from factsum_ray.diagnosis import *; print(diagnose()['device'], 'torch' in sys.modules)"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": visible}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "cpu False\n"


def test_a_cpu_build_of_torch_beside_a_gpu_is_named(machine):
    machine(cuda=None)
    device, _, faults = outcome()
    assert device == "cpu"
    assert "build for CPUs" in faults["torch"] and "pip install" in faults["torch"]


def test_an_old_driver_is_named_when_the_real_trial_fails(machine):
    machine(driver="535.104.05")
    device, _, faults = outcome()
    assert device == "cpu"
    assert "is 535.104.05" in faults["driver"] and "update the driver to 580" in faults["driver"]


def test_an_old_driver_that_works_is_used(machine):
    machine(driver="535.104.05", trial=KERNELS_WORK)
    assert outcome() == ("cuda", "fused", {})


def test_a_driver_that_is_new_enough_for_this_torch_is_not_blamed(machine):
    machine(driver="535.104.05", cuda="12.6", trial="sys.exit('no kernel image')")
    device, _, faults = outcome()
    assert device == "cpu"
    assert "no kernel image" in faults["computation"]


@pytest.mark.parametrize(("lack", "cause"), [("gcc", "no C compiler"), ("header", "Python.h")])
def test_without_gcc_or_its_header_the_gpu_runs_the_plain_operations(machine, lack, cause):
    machine(**{lack: False}, trial=KERNELS_WORK)
    device, operations, faults = outcome()
    assert (device, operations) == ("cuda", "plain")
    assert cause in faults["compiler"] and "apt install gcc" in faults["compiler"]


@pytest.mark.parametrize(
    ("then", "cause"),
    [("""print('{"kernels": "the loss"}')""", "the loss"), ("os._exit(9)", "status 9"), ("time.sleep(60)", "not end")],
)
def test_kernels_that_differ_crash_or_hang_leave_the_plain_operations(machine, then, cause):
    machine(trial=f"{WORKS}\n{then}")
    device, operations, faults = outcome(seconds=3)
    assert (device, operations) == ("cuda", "plain")
    assert cause in faults["kernels"]


def test_a_gpu_that_torch_lists_but_cannot_use_gives_the_cpu(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(hardware, "gpu_fault", hardware.gpu_fault.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert hardware.pick_device().type == "cpu"
    assert "no kernel image" in hardware.gpu_fault()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("the driver is too old", stacklevel=1))
    assert "too old" in hardware.gpu_fault()
