import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, patch

import pytest
import requests
import yaml

from factsum_ray.engine import autoscaling
from factsum_ray.engine.autoscaling import Autoscaler, capacity_of
from factsum_ray.engine.capacity import ACCELERATOR, Need, Node
from factsum_ray.engine.cluster import STAY_LOCAL
from factsum_ray.errors import FactsumError

ROOT = Path(__file__).parents[2]
SMALL_STORE = 80 << 20


def node_type(most, cpus, gpus=0, label=None):
    resources = {"CPU": cpus, **({"GPU": gpus} if gpus else {}), "object_store_memory": SMALL_STORE}
    labels = {ACCELERATOR: label} if label else {}
    return {"max_workers": most, "resources": resources, "labels": labels, "node_config": {}}


@pytest.fixture
def fake_cloud(server, free_ports):
    """Ray's real autoscaler, whose machines are processes on loopback with make-believe GPUs.

    Ray's own AutoscalingCluster is no use here: it runs `ray stop`, which ends every cluster on the machine.
    """
    from ray.autoscaler._private.fake_multi_node import node_provider as fake

    port, metrics, client = free_ports(3)
    settings = {
        "cluster_name": "fake",
        "max_workers": 3,
        "idle_timeout_minutes": 10,
        "cluster_synced_files": [],
        "provider": {
            "type": "external",
            "module": f"{fake.__name__}.FakeMultiNodeProvider",
            "gcs_address": f"127.0.0.1:{port}",
            "disable_node_updaters": True,
        },
        "head_node_type": fake.FAKE_HEAD_NODE_TYPE,
        "available_node_types": {
            fake.FAKE_HEAD_NODE_TYPE: node_type(0, 0),
            "cpu": node_type(1, 1),
            "t4": node_type(1, 2, 2, "T4"),
            "a100": node_type(1, 2, 2, "A100"),
        },
    }
    settings |= {f"{kind}_commands": [] for kind in ("setup", "head_setup", "worker_setup")}
    with tempfile.TemporaryDirectory(prefix="ray") as home:  # short, for the sake of socket paths
        # What `ray up` leaves on a head, and sets for it.
        Path(home, "ray_bootstrap_config.yaml").write_text(json.dumps(settings))
        Path(home, ".ray").mkdir()
        Path(home, ".ray", "auth_token").write_text(secrets.token_hex(16))
        access = os.environ | STAY_LOCAL | {"HOME": home, "RAY_AUTH_MODE": "token"}
        own = {"RAY_enable_autoscaler_v2": "1", "RAY_NODE_TYPE_NAME": fake.FAKE_HEAD_NODE_TYPE}
        own |= {"RAY_FAKE_CLUSTER": "1", "RAY_CLOUD_INSTANCE_ID": fake.FAKE_HEAD_NODE_ID, "RAY_TMPDIR": home}
        own |= {"AUTOSCALER_UPDATE_INTERVAL_S": "1", "AUTOSCALER_METRIC_PORT": str(metrics)}
        command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", "--num-cpus=0", "--num-gpus=0"]
        command += [f"--port={port}", f"--ray-client-server-port={client}", "--dashboard-agent-listen-port=0"]
        command += ["--min-worker-port=0", "--max-worker-port=0", f"--object-store-memory={SMALL_STORE}"]
        command += ["--include-dashboard=false", "--autoscaling-config=~/ray_bootstrap_config.yaml"]
        log = Path(home, "log")
        with server(command, lambda: log.read_text().index("Ray runtime started"), log, access | own):
            yield access | {"RAY_ADDRESS": f"127.0.0.1:{port}"}


def test_work_starts_the_nodes_that_it_needs_from_zero_and_no_others(fake_cloud):
    command = [sys.executable, Path(__file__).with_name("autoscaled_job.py")]
    result = subprocess.run(command, env=fake_cloud, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    seen = json.loads(result.stdout.splitlines()[-1])
    assert seen["at_first"] == [["none"], 1, 4]
    assert "[H100] needs 1 such GPU, and this cluster can have only these: 2 A100, 2 T4" in seen["other_kind"]
    assert "no room for 1 worker with 1 GPU and 3 CPUs" in seen["too_wide"]
    assert seen["cpu_work"] == ["none"] * 4 and seen["after_cpu_work"] == ["none", "none"]
    assert seen["before_training"] == [["A100", "none", "none"], 4]
    assert seen["training"] == ["A100", 2]
    assert seen["tried"] == [["A100", "CPU", "T4"], ["A100", "T4", "none", "none"]]
    assert seen["reservations"] == ["REMOVED"]  # or the nodes would never be idle
    assert "waiting for the autoscaler to start nodes for 2 workers with 1 GPU (A100) and 1 CPU" in result.stderr


def test_a_node_that_is_up_is_not_counted_again():
    types = {"cpu": node_type(2, 8), "t4": node_type(1, 8, 1, "T4"), "gpu": node_type(2, 8, 1)}
    up = [Node(8, head=True), Node(8), Node(8, 1, "A40"), Node(3)]  # the last one joined by hand
    capacity = capacity_of(up, {"available_node_types": types, "max_workers": 9})
    assert capacity.nodes == [*up, Node(8, up=False), Node(8, 1, "T4", up=False), Node(8, 1, up=False)]
    assert capacity_of(up, {}).cpus == 27


@pytest.mark.parametrize(("status", "autoscales", "gpus"), [(200, True, 8), (200, False, 0), (403, False, 0)])
def test_kuberays_worker_groups_are_node_types(status, autoscales, gpus, tmp_path, monkeypatch):
    spec = yaml.safe_load((ROOT / "cluster" / "rayjob.yaml").read_text())["spec"]["rayClusterSpec"]
    cluster = {"metadata": {"name": "own", "namespace": "news"}, "spec": spec | {"enableInTreeAutoscaling": autoscales}}
    (tmp_path / "namespace").write_text("news")
    monkeypatch.setattr(autoscaling, "POD_NAMESPACE", tmp_path / "namespace")
    monkeypatch.setenv("RAY_CLUSTER_NAME", "own")
    reply = requests.Response()
    reply.status_code, reply.json = status, lambda: cluster
    with (
        patch("ray.autoscaler._private.kuberay.node_provider.load_k8s_secrets", return_value=({}, "", None)),
        patch("requests.get", return_value=reply) as get,
    ):
        capacity = capacity_of([Node(0, head=True)], autoscaling.read_settings())
    assert get.call_args.args[0].endswith("/namespaces/news/rayclusters/own")
    assert capacity.labelled(["A100"]).gpus == gpus


@pytest.fixture
def slow_cluster(monkeypatch):
    """A clock that only waiting moves, and a head that other nodes join when the test says."""
    state = SimpleNamespace(now=0, said=[], joining={}, free_at=float("inf"), settings={}, removed=Mock())

    def sleep(seconds):
        state.now += seconds
        return state.now >= state.free_at

    def alive():
        head = {"Resources": {"CPU": 1, autoscaling.HEAD: 1}, "Labels": {autoscaling.NODE_TYPE: "head"}}
        return [head, *({"Resources": own, "Labels": {}} for at, own in state.joining.items() if at <= state.now)]

    monkeypatch.setattr(autoscaling, "time", SimpleNamespace(monotonic=lambda: state.now, sleep=sleep))
    monkeypatch.setattr(autoscaling, "_alive", alive)
    monkeypatch.setattr(autoscaling, "_cluster_age", lambda: state.now)
    monkeypatch.setattr(autoscaling, "_settings_of_head", lambda: state.settings)
    monkeypatch.setattr(autoscaling, "_refused_types", lambda _: {"gpu"})
    monkeypatch.setattr("factsum_ray.progress.say", state.said.append)
    monkeypatch.setattr("ray.util.placement_group", lambda *_, **__: SimpleNamespace(wait=sleep))
    monkeypatch.setattr("ray.util.remove_placement_group", state.removed)
    monkeypatch.setattr("ray.autoscaler.v2.utils.is_autoscaler_v2", lambda: False)
    return state


def test_a_node_that_never_comes_ends_the_wait(slow_cluster):
    slow_cluster.settings = {"available_node_types": {"gpu": node_type(1, 4, 1)}, "max_workers": 1}
    with pytest.raises(FactsumError, match=r"no nodes for 1 worker with 1 GPU .* 30 minutes .* refuses to start gpu"):
        Autoscaler().wait_for(Need(gpus=1))
    assert len(slow_cluster.said) == 30 and slow_cluster.removed.call_count == 1


def test_other_work_is_waited_for_however_long_it_takes(slow_cluster):
    slow_cluster.free_at = 2 * autoscaling.START_SECONDS
    Autoscaler().wait_for(Need())
    assert slow_cluster.said[0] == "waiting for other work to make room for 1 worker with 1 CPU"


@pytest.mark.parametrize(
    ("second_at", "gpus", "last"), [(300, 4, "waiting for 1 of"), (10**6, 2, "going on without 1")]
)
def test_listed_machines_are_waited_for_before_planning(slow_cluster, second_at, gpus, last):
    from ray.autoscaler._private.util import prepare_config

    slow_cluster.settings = prepare_config(yaml.safe_load((ROOT / "cluster-a40.yaml").read_text()))
    slow_cluster.joining = {at: {"CPU": 8, "GPU": 2} for at in (200, second_at)}
    assert Autoscaler().capacity().gpus == gpus
    assert slow_cluster.said[-1].startswith(last)
