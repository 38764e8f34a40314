"""A run's plan and its scores, as rows and as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from factsum_ray.store.runs import Run


def describe_plan(steps: Sequence[Mapping[str, Any]]) -> str:
    widths = [max(len(step[key]) for step in steps) for key in ("step", "size")]
    lines = []
    for step in steps:
        state = "done before" if step["done"] else "to do" + (step["reason"] and f", because {step['reason']}")
        lines.append(f"{step['step']:<{widths[0]}}  {step['size']:<{widths[1]}}  {state}\n")
    return "".join(lines) + f"{sum(not step['done'] for step in steps)} of {len(steps)} steps to do.\n"


def score_rows(run: Run) -> Iterator[dict[str, Any]]:
    """A row for each split, metric, system and measure in `metrics.json`."""
    for split, result in run.metrics.items():
        for metric, systems in result["scores"].items():
            for system, measures in systems.items():
                for measure, values in measures.items():
                    yield {"split": split, "metric": metric, "system": system, "measure": measure, **values}
