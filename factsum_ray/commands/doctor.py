"""`factsum doctor`: tries this machine, or each kind of node of the cluster that `RAY_ADDRESS` names."""

from typing import Any

from factsum_ray.diagnosis import diagnose
from factsum_ray.engine.cluster import Cluster, ray_address
from factsum_ray.engine.nodes import describe, try_nodes


def examine() -> dict[str, Any]:
    """On a cluster, `nodes` has each kind's result, and the other entries are those of its best kind."""
    if not ray_address():
        return diagnose()
    with Cluster() as cluster:
        nodes = try_nodes(cluster, cluster.connect())
    best = max(nodes.values(), key=lambda found: (found["device"] == "cuda", found["operations"] == "fused"))
    checks = [check | {"node": kind} for kind, found in nodes.items() for check in found["checks"]]
    return best | {"checks": checks, "nodes": nodes}


def describe_examination(result: dict[str, Any]) -> str:
    lines = []
    for kind, found in result.get("nodes", {"": result}).items():
        subject = f"{kind} nodes work" if kind else "This machine works"
        device = "GPU" if found["device"] == "cuda" else "CPU"
        lines.append(f"{subject} on the {device}, with the {found['operations']} operations.")
        for check in found["checks"]:
            lines.append(f"  {'ok' if check['ok'] else 'FAULT':<6}{check['name']}: {describe(check)}")
    return "\n".join([*lines, ""])
