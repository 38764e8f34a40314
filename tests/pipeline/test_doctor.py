"""Nodes whose GPU torch cannot use. tests/test_diagnosis.py has each cause."""

import json
import os
import shutil
from types import SimpleNamespace

import pytest
import torch
from transformers import T5Config

from factsum_ray import FactsumError
from factsum_ray.config import KERNEL_FAULT
from factsum_ray.engine import nodes
from factsum_ray.engine.capacity import Capacity, Node
from factsum_ray.engine.cluster import Cluster, worker_environment
from factsum_ray.seq2seq import paths
from factsum_ray.store.runs import Run


@pytest.fixture
def unusable_gpu(tmp_path):
    """The environment of a machine that shows a GPU with an old driver, which no build of torch can compute on."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    (tool := tmp_path / "bin/nvidia-smi").parent.mkdir()
    tool.write_text("#!/bin/sh\necho 'NVIDIA A40, 535.104.05'\n")
    tool.chmod(0o755)
    return {"PATH": f"{tool.parent}{os.pathsep}{os.environ['PATH']}", "RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}


def test_doctor_names_the_cause_and_the_remedy(factsum, unusable_gpu):
    assert "This machine works on the CPU, with the plain operations" in factsum("doctor").stdout
    result = factsum("doctor", "--json", env=unusable_gpu, check=False)
    found = json.loads(result.stdout)
    assert (result.returncode, found["device"], found["operations"]) == (1, "cpu", "plain")
    (fault,) = [check for check in found["checks"] if not check["ok"]]
    assert fault["name"] in ("torch", "driver") and "install" in fault["remedy"]


def test_doctor_tries_the_nodes_of_a_cluster(factsum, head):
    found = json.loads(factsum("doctor", "--json", env=head).stdout)
    assert list(found["nodes"]) == ["CPU"] and found["device"] == "cpu"
    assert {check["node"] for check in found["checks"]} == {"CPU"}


def test_a_run_finishes_on_the_cpu_and_says_why(finished, factsum, tiny_recipe, messy_data, unusable_gpu, tmp_path):
    out = shutil.copytree(finished, tmp_path / "run")
    for step in ("embed", "train", "decode"):
        shutil.rmtree(Run.open(out).step(step).path)
    said = factsum("run", tiny_recipe, "--data", messy_data, "--out", out, env=unusable_gpu).stderr
    assert said.count("so they work on the CPU") == 1 and said.index("install") < said.index("embed: finished")
    run = Run.open(out)
    assert run.manifest["nodes"]["unlabelled GPU"]["device"] == "cpu"
    assert run.metrics == Run.open(finished).metrics
    assert "so they work on the CPU" in (out / "factsum.log").read_text()


@pytest.mark.parametrize(("devices", "gpus"), [(("cuda", "cuda"), 3), (("cpu", "cpu"), 0), (("cuda", "cpu"), None)])
def test_gpus_count_only_if_every_kind_works(monkeypatch, devices, gpus):
    monkeypatch.setattr(nodes, "try_nodes", lambda *_: None)
    diagnoses = {kind: {"device": device, "checks": []} for kind, device in zip(("A100", "T4"), devices, strict=True)}
    cluster = SimpleNamespace(diagnoses=diagnoses, connect=lambda: Capacity([Node(8, 2, "A100"), Node(4, 1, "T4")]))
    if gpus is None:
        with pytest.raises(FactsumError, match="the T4 nodes cannot use their GPUs"):
            nodes.usable_capacity(cluster)
    else:
        assert (nodes.usable_capacity(cluster).gpus, nodes.usable_capacity(cluster).cpus) == (gpus, 12)


def test_workers_never_try_kernels_that_crashed_in_the_trial(monkeypatch):
    monkeypatch.setattr(nodes, "try_nodes", lambda *_: None)
    monkeypatch.setattr(paths, "_suits_kernels", lambda *_: True)
    cluster, crash = Cluster(), {"name": "kernels", "ok": False, "detail": "illegal address", "remedy": ""}
    cluster.diagnoses, cluster.connect = {"A40": {"device": "cuda", "checks": [crash]}}, lambda: Capacity([Node(4, 1)])
    assert nodes.usable_capacity(cluster).gpus == 1
    model = SimpleNamespace(config=T5Config(), device=torch.device("cpu"))
    with worker_environment(cluster.variables):
        _, path = paths.pick_path(model, torch.bfloat16, "auto", check=pytest.fail)
    assert (path["operations"], path["reason"]) == ("plain", "illegal address")
    assert KERNEL_FAULT not in os.environ
