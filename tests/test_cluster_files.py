import re
import shutil
import subprocess
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml

from factsum_ray.config import load_recipe
from factsum_ray.engine.autoscaling import capacity_of
from factsum_ray.engine.capacity import ACCELERATOR, Node, plan_workers

ROOT = Path(__file__).parents[1]
FILES = ["cluster.yaml", "cluster-a40.yaml"]
JOB = {
    "FACTSUM_RECIPE": "politifact",
    "FACTSUM_DATA": "s3://your-bucket/politifact",
    "FACTSUM_OUT": "s3://your-bucket/runs/politifact",
}


def prepared(name):
    """With Ray's defaults filled in, which is where an open dashboard and a nightly wheel would come from."""
    from ray.autoscaler._private.util import prepare_config

    return prepare_config(yaml.safe_load((ROOT / name).read_text()))


def stack():
    return yaml.load((ROOT / "cluster" / "aws.yaml").read_text(), yaml.BaseLoader)["Resources"]  # which drops !Ref


def pinned(library):
    return re.search(rf"^{library}==(.+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]


@pytest.mark.parametrize("name", FILES)
def test_rays_validator_accepts_it(name):
    from ray.autoscaler._private.commands import _ships_local_auth_token
    from ray.autoscaler._private.util import validate_config

    config = prepared(name)
    validate_config(config)
    assert config["auth_mode"] == "token" and _ships_local_auth_token(config)
    assert not re.search(r"0\.0\.0\.0|ray-wheels|RAY_AUTH", str(config))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("node", ["head", "worker"])
def test_its_commands_start_ray_with_the_jobs_settings(name, node, tmp_path):
    """Bash runs them as `ray up` does, in an empty home whose `ray` and installer only take notes."""
    stubs = {
        "factsum-ray/cluster/install.sh": "touch ~/installed",
        "factsum-venv/bin/ray": 'echo "$PWD $*" >> ~/calls; env > ~/environment',
    }
    for path, script in stubs.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / path).chmod(0o755)
    for program in ("bash", "grep", "touch", "env"):  # and nothing else, so that no real Ray can be found
        (tmp_path / program).symlink_to(shutil.which(program))
    config = prepared(name)
    env = {"HOME": str(tmp_path), "PATH": str(tmp_path), "OMP_NUM_THREADS": "1", "RAY_HEAD_IP": "head"}
    env["RAY_enable_autoscaler_v2"] = "1"
    for command in 2 * config[f"{node}_setup_commands"] + config[f"{node}_start_ray_commands"]:
        subprocess.run(["bash", "-c", f"({command})"], env=env, cwd=tmp_path, check=True)

    folder, *start = (tmp_path / "calls").read_text().splitlines()[-1].split()
    environment = dict(line.split("=", 1) for line in (tmp_path / "environment").read_text().splitlines())
    assert (tmp_path / "installed").exists() and (tmp_path / ".bashrc").read_text() == "source ~/factsum.env\n"
    assert environment.items() >= JOB.items() and "OMP_NUM_THREADS" not in environment
    if node == "worker":
        assert start == ["start", "--address=head:6379"]
        return
    assert folder == str(tmp_path / "factsum-ray")
    assert {"--head", "--dashboard-host=127.0.0.1", "--autoscaling-config=~/ray_bootstrap_config.yaml"} <= set(start)
    assert environment["RAY_enable_autoscaler_v2"] == ("0" if config["provider"]["type"] == "local" else "1")


def test_on_aws_only_the_head_runs_when_idle_and_training_starts_a100s():
    config = prepared("cluster.yaml")
    assert all(kind["min_workers"] == 0 for kind in config["available_node_types"].values())
    capacity = capacity_of([Node(4, head=True)], config)
    scaling = plan_workers(capacity, None, load_recipe(JOB["FACTSUM_RECIPE"]).train.batch_size)
    assert (capacity.cpus, scaling["num_workers"], scaling["label_selector"]) == (68, 8, {ACCELERATOR: "in(A100)"})


def test_the_stack_has_what_cluster_yaml_names_and_opens_only_ssh():
    config, parts = prepared("cluster.yaml"), {name: resource["Properties"] for name, resource in stack().items()}
    for name, kind in config["available_node_types"].items():
        profile = parts["HeadProfile" if name == config["head_node_type"] else "WorkerProfile"]
        assert kind["node_config"]["IamInstanceProfile"] == {"Name": profile["InstanceProfileName"]}
        assert kind["node_config"]["LaunchTemplate"]["LaunchTemplateName"] == parts["Template"]["LaunchTemplateName"]
    assert config["provider"]["security_group"] == {"GroupName": parts["Group"]["GroupName"]}
    assert [(rule["FromPort"], rule["ToPort"]) for rule in parts["Group"]["SecurityGroupIngress"]] == [("22", "22")]
    tags = re.findall(r"ray-cluster-name': '(\w+)'", str(parts["HeadRole"]))
    assert tags == [config["cluster_name"]] * 2


@pytest.mark.parametrize(
    ("action", "place", "allowed"),
    [
        ("GetObject", JOB["FACTSUM_DATA"], True),
        ("PutObject", JOB["FACTSUM_OUT"], True),
        ("DeleteObject", JOB["FACTSUM_OUT"], True),
        ("DeleteObject", JOB["FACTSUM_DATA"], False),
        ("GetObject", "s3://another", False),
    ],
)
def test_the_role_reads_the_data_and_writes_only_results(action, place, allowed):
    statements = stack()["BucketAccess"]["Properties"]["PolicyDocument"]["Statement"]
    patterns = [
        rule["Resource"].replace("${Bucket}", "your-bucket") for rule in statements if f"s3:{action}" in rule["Action"]
    ]
    assert any(fnmatch(place.replace("s3://", "arn:aws:s3:::") + "/file", pattern) for pattern in patterns) == allowed


def test_the_rayjob_has_a_token_and_groups_that_rays_autoscaler_accepts():
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

    job = yaml.safe_load((ROOT / "cluster" / "rayjob.yaml").read_text())
    spec = job["spec"]["rayClusterSpec"]
    assert (job["apiVersion"], job["kind"], job["spec"]["shutdownAfterJobFinishes"]) == ("ray.io/v1", "RayJob", True)
    assert (ROOT / job["spec"]["entrypoint"].removeprefix("python /app/")).is_file()
    assert spec["authOptions"] == {"mode": "token"} and spec["rayVersion"] == pinned("ray")
    assert spec["headGroupSpec"]["serviceType"] == "ClusterIP" and "enableIngress" not in spec["headGroupSpec"]
    pods = [group["template"]["spec"] for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"])]
    assert len({(pod["serviceAccountName"], pod["containers"][0]["image"]) for pod in pods}) == 1
    assert {variable["name"]: variable["value"] for variable in pods[0]["containers"][0]["env"]} == JOB

    config = _derive_autoscaling_config_from_ray_cr(
        {"metadata": {"name": "factsum", "namespace": "factsum"}, "spec": spec}
    )
    assert all(kind["min_workers"] == 0 for kind in config["available_node_types"].values())
    scaling = plan_workers(capacity_of([Node(0, head=True)], config), None, 24)
    assert (scaling["num_workers"], scaling["label_selector"]) == (8, {ACCELERATOR: "in(A100)"})


def test_every_node_gets_one_python_and_a_torch_with_cuda():
    script, image = ((ROOT / "cluster" / name).read_text() for name in ("install.sh", "Dockerfile"))
    python = re.search(r"^PYTHON=(3\.11\.\d+)$", script, re.MULTILINE)[1]
    assert f"FROM python:{python}-" in image
    assert "constraints.txt" in script and "--constraint constraints.txt" in image
    assert "+" not in pinned("torch")  # as a frozen CPU build would have; PyPI's own wheel for Linux has CUDA
