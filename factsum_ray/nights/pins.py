"""Chooses the runs that the nightly job uses. A newer run in a pinned run's folder is used only if it is named."""

import os
from collections.abc import Sequence
from typing import Any

from factsum_ray import progress
from factsum_ray.arguments import Place
from factsum_ray.errors import FactsumError
from factsum_ray.store.runs import Run


def choose_runs(given: Sequence[Place | Run], pinned: Sequence[str]) -> list[Run]:
    """The given runs, or else those that the last night used, whose manifests are `pinned`."""
    if not given and not pinned:
        if not os.environ.get("FACTSUM_OUT"):
            raise FactsumError("no run is pinned yet: give --run DIR, a finished `factsum run`")
        given = [os.environ["FACTSUM_OUT"]]
    runs = [_resolve(place, pinned) for place in given or pinned]
    return list({run.manifest["id"]: run for run in runs}.values())


def by_language(runs: Sequence[Run]) -> dict[str, Run]:
    """The run for each language: the first that was trained on it."""
    return {language: run for run in reversed(runs) for language in run.manifest["languages"]}


def run_id(run: Run) -> str:
    if not str(name := run.manifest["id"]).isalnum():  # it names folders
        raise FactsumError(f"{run.out}: not the manifest of a run")
    return str(name)


def _resolve(place: Any, pinned: Sequence[str]) -> Run:
    if isinstance(place, Run):
        return place
    run = Run.open(place)
    earlier = [manifest for manifest in pinned if manifest.rpartition("/")[0] == run.kept.parent.uri]
    if os.fspath(place).endswith(run.kept.name) or not earlier or run.kept.uri in earlier:
        return run
    progress.say(f"{run.out} holds a newer run than the pinned one; to switch to it, give --run {run.kept}")
    return Run.open(earlier[0])
