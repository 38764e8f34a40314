"""The nodes that are up and those that Ray's autoscaler can start, and waiting for them.

Ray has a call for the autoscaler's node types, but its own autoscaler never fills in the answer. So they are read where
the autoscaler reads them: in the file that `ray up` leaves on the head, or in KubeRay's RayCluster.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml

from factsum_ray import progress
from factsum_ray.engine.capacity import ACCELERATOR, Capacity, Need, Node
from factsum_ray.errors import FactsumError

HEAD = "node:__internal_head__"
NODE_TYPE = "ray.io/node-group"  # a label that only `ray up` and KubeRay set
POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
MOST_OF_A_TYPE = 1000  # KubeRay's default is two billion
START_SECONDS = 30 * 60  # for a machine to be found, to boot and to install
BUSY_SECONDS = 10  # a shorter wait is not reported: the last step's workers are still leaving
POLL_SECONDS = 1


class Autoscaler:
    """The autoscaler of the cluster that Ray is connected to. A cluster without one has only its running nodes."""

    def __init__(self) -> None:
        launched = any(HEAD in node["Resources"] and NODE_TYPE in node["Labels"] for node in _alive())
        self.settings = _settings_of_head() if launched else {}
        if self.settings.get("provider", {}).get("type") == "local":
            self._wait_for_listed_machines()

    def capacity(self) -> Capacity:
        capacity = capacity_of([_node(node["Resources"], node["Labels"]) for node in _alive()], self.settings)
        if not capacity.cpus:
            raise FactsumError(
                "the Ray cluster has no CPUs to give: add a worker node, or start the head with --num-cpus"
            )
        return capacity

    def wait_for(self, need: Need, on_poll: Callable[[], None] = lambda: None) -> None:
        """Waits for room, saying why, and raises if it can never come. Ray Train and Ray Data would wait silently."""
        from ray.util import placement_group, remove_placement_group

        bundle = {name: amount for name, amount in (("CPU", need.cpus), ("GPU", need.gpus)) if amount}
        selectors = [need.selector] * need.count if need.selector else None
        group = placement_group([bundle] * need.count, bundle_label_selector=selectors)  # the autoscaler sees this
        try:
            remind = _reminder()
            started = last_up = time.monotonic()
            while not group.wait(POLL_SECONDS):
                on_poll()
                capacity, now = self.capacity(), time.monotonic()
                if not need.fits(capacity):
                    raise FactsumError(f"this cluster has no room for {need}: add a node, and repeat the command")
                if need.fits(capacity.where(lambda node: node.up)):
                    last_up = now
                    if now - started > BUSY_SECONDS:
                        remind(f"waiting for other work to make room for {need}")
                    continue
                refused = ", ".join(sorted(_refused_types(now - started)))
                failure = refused and f" (the provider refuses to start {refused})"
                if now - last_up > START_SECONDS:
                    raise FactsumError(
                        f"the autoscaler started no nodes for {need} in {START_SECONDS // 60} minutes{failure}. "
                        "Look for the cause, such as a quota, in the head's monitor.log, and repeat the command"
                    )
                remind(f"waiting for the autoscaler to start nodes for {need}{failure}")
        finally:
            remove_placement_group(group)

    def _wait_for_listed_machines(self) -> None:
        """Waits for the machines in `worker_ips`: `ray up` returns before they join, and their sizes are unknown."""
        types = self.settings.get("available_node_types", {}).values()
        # Autoscaler v2 counts the head as a worker, so it never starts the last machine.
        expected, remind = sum(kind.get("min_workers", 0) for kind in types) - _is_autoscaler_v2(), _reminder()
        started = time.monotonic()
        while (missing := expected - (len(_alive()) - 1)) > 0:
            if max(_cluster_age(), time.monotonic() - started) > START_SECONDS:
                progress.say(f"going on without {missing} of the machines in worker_ips, which have not joined")
                return
            remind(f"waiting for {missing} of the machines in worker_ips to join")
            time.sleep(POLL_SECONDS)


def capacity_of(up: list[Node], settings: dict[str, Any]) -> Capacity:
    """The nodes that are up, and the rest of each node type in the autoscaler's settings."""
    startable: list[Node] = []
    for kind in settings.get("available_node_types", {}).values():
        node = replace(_node(kind.get("resources", {}), kind.get("labels", {})), up=False)
        startable += [node] * min(kind.get("max_workers", 0), MOST_OF_A_TYPE)
    workers = [node for node in up if not node.head]
    for worker in workers:
        same = replace(worker, up=False)
        # A running node detects its accelerator, even if its node type declares none.
        if started := next((node for node in (same, replace(same, accelerator="")) if node in startable), None):
            startable.remove(started)
    return Capacity([*up, *startable], max(settings.get("max_workers", 0), len(workers)))


def _settings_of_head() -> dict[str, Any]:
    import ray

    try:
        return dict(ray.get(ray.remote(num_cpus=0, resources={HEAD: 0.001})(read_settings).remote()))
    except ray.exceptions.RayTaskError as error:
        raise FactsumError(f"cannot read which nodes the autoscaler can start: {error.cause}") from None


def read_settings() -> dict[str, Any]:
    if "RAY_CLUSTER_NAME" in os.environ and POD_NAMESPACE.exists():
        return _kuberay_settings(os.environ["RAY_CLUSTER_NAME"], POD_NAMESPACE.read_text().strip())
    file = Path("~/ray_bootstrap_config.yaml").expanduser()
    return yaml.safe_load(file.read_bytes()) if file.exists() else {}


def _kuberay_settings(name: str, namespace: str) -> dict[str, Any]:
    """The RayCluster as autoscaler settings. Only private parts of Ray can read it."""
    try:
        from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr
        from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient
    except ImportError as error:
        raise FactsumError(f"install the version of Ray that factsum-ray requires on the head ({error})") from None
    try:
        cluster = KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}")
    except OSError as error:
        # KubeRay lets the head read its RayCluster only when it runs an autoscaler there.
        if getattr(getattr(error, "response", None), "status_code", None) == 403:
            return {}
        raise
    return _derive_autoscaling_config_from_ray_cr(cluster) if cluster["spec"].get("enableInTreeAutoscaling") else {}


def _node(resources: dict[str, float], labels: dict[str, str]) -> Node:
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    return Node(cpus, gpus, labels.get(ACCELERATOR, ""), head=HEAD in resources)


def _alive() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def _is_autoscaler_v2() -> bool:
    """Asks a private part of Ray. If that is gone, the answer is yes, as it is by default."""
    try:
        from ray.autoscaler.v2.utils import is_autoscaler_v2
    except ImportError:
        return True
    return bool(is_autoscaler_v2())


def _cluster_age() -> float:
    """Seconds since the first node started, from a private part of Ray, or 0 if that has changed."""
    try:
        from ray._private.worker import global_worker

        nodes = global_worker.gcs_client.get_all_node_info().values()
        return float(time.time() - min(node.start_time_ms for node in nodes) / 1000)
    except (ImportError, AttributeError):
        return 0.0


def _refused_types(seconds: float) -> set[str]:
    """The node types that the provider refused in the last `seconds`, or none if Ray's private call has changed."""
    import ray

    try:
        from ray.autoscaler.v2.sdk import get_cluster_status

        failures = get_cluster_status(ray.get_runtime_context().gcs_address).failed_launches
    except (ImportError, AttributeError):
        return set()
    return {failure.ray_node_type_name for failure in failures if failure.failed_ts_s >= int(time.time() - seconds)}


def _reminder() -> Callable[[str], None]:
    """A function that says a new message at once, and repeats the same message only now and then."""
    started = said_at = time.monotonic()
    said = ""

    def remind(message: str) -> None:
        nonlocal said, said_at
        now = time.monotonic()
        if message != said or now - said_at >= 2 * progress.SECONDS_BETWEEN_LINES:
            progress.say(f"{message}, {timedelta(seconds=round(now - started))} so far" if said else message)
            said, said_at = message, now

    return remind
