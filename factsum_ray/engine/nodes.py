"""Tries each kind of node before it is given work, so that a GPU that cannot be used is found at the start."""

from dataclasses import replace
from typing import Any

from factsum_ray import progress
from factsum_ray.config import KERNEL_FAULT
from factsum_ray.diagnosis import diagnose
from factsum_ray.engine.capacity import ACCELERATOR, Capacity, Need
from factsum_ray.engine.cluster import Cluster
from factsum_ray.errors import FactsumError

NO_GPU, UNLABELLED = "CPU", "unlabelled GPU"  # the other kinds are named by their accelerator


def try_nodes(cluster: Cluster, nodes: Capacity) -> dict[str, dict[str, Any]]:
    """The diagnosis of one node of each kind among these. A kind that is not up is started."""
    import ray

    labels = ",".join(filter(None, cluster.connect().accelerators))
    others = {ACCELERATOR: f"!in({labels})"} if labels else None
    kinds = {(node.accelerator or UNLABELLED) if node.gpus else NO_GPU for node in nodes.nodes if node.cpus}
    with cluster.lock:
        for kind in sorted(kinds - cluster.diagnoses.keys()):
            gpus = int(kind != NO_GPU)
            selector = others if kind in (NO_GPU, UNLABELLED) else {ACCELERATOR: f"in({kind})"}
            cluster.wait_for(Need(1, 1, gpus, selector if kind not in (NO_GPU, UNLABELLED) else None))
            task = ray.remote(num_cpus=1, num_gpus=gpus, label_selector=selector)(diagnose)
            try:
                cluster.diagnoses[kind] = ray.get(task.remote())
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                raise FactsumError(
                    f"a {kind} node died while it was tried: {cause} Run `factsum doctor` there, and repeat the command"
                ) from None
            progress.detail(f"{kind} nodes: {cluster.diagnoses[kind]}")
    return {kind: cluster.diagnoses[kind] for kind in sorted(kinds)}


def usable_capacity(cluster: Cluster) -> Capacity:
    """The cluster's capacity, without its GPUs if torch can use none of them. Each fault is said once."""
    capacity = cluster.connect()
    if capacity.gpus and not cluster.diagnoses and not capacity.where(lambda node: node.up).gpus:
        cluster.wait_for(Need(gpus=1))
        capacity = cluster.connect()
    try_nodes(cluster, capacity.where(lambda node: node.up and (node.gpus or not capacity.gpus)))
    for kind, diagnosis in cluster.diagnoses.items():
        for check in diagnosis["checks"]:
            if not check["ok"]:
                progress.say_once(f"doctor: on {kind} nodes, {describe(check)}")
                if diagnosis["device"] == "cuda":  # a kernel that crashed in the trial would end a worker too
                    cluster.variables[KERNEL_FAULT] = check["detail"]
        if diagnosis["device"] == "cpu" and (kind != NO_GPU or not all(check["ok"] for check in diagnosis["checks"])):
            progress.say_once(f"doctor: {kind} nodes cannot use a GPU, so they work on the CPU")
    on_gpu = {kind: diagnosis["device"] != "cpu" for kind, diagnosis in cluster.diagnoses.items() if kind != NO_GPU}
    if all(on_gpu.values()):
        return capacity
    if any(on_gpu.values()):  # Ray would place work on both
        broken = ", ".join(kind for kind, works in on_gpu.items() if not works)
        raise FactsumError(f"the {broken} nodes cannot use their GPUs: mend or remove them, and repeat the command")
    return replace(capacity, nodes=[replace(node, gpus=0) for node in capacity.nodes if node.up or not node.gpus])


def describe(check: dict[str, Any]) -> str:
    return f"{check['detail']}. {check['remedy']}" if check["remedy"] else str(check["detail"])
