"""Runs a list of stages as the steps of a run. A step that is stored under the same hash is not done again."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from factsum_ray import progress
from factsum_ray.corpus.language_files import language_digests
from factsum_ray.engine.executor import Engine
from factsum_ray.stages.base import Chain, Stage
from factsum_ray.store.location import Location
from factsum_ray.store.shards import Shards
from factsum_ray.store.steps import Step, StepStore, blaming_damage, step_spec


class Steps:
    """The steps of one run, whose manifest grows as they are done."""

    def __init__(self, stages: Sequence[Stage], store: StepStore) -> None:
        _check_columns(stages)
        self.stages, self.store, self.manifest = stages, store, stages[0].job.run.manifest
        self.done: dict[str, Step] = {}
        self.source: list[str] = []  # the last step that added columns, if any
        self.rows = Shards(store.root, {})  # the rows that it wrote
        self.has_room = False
        for stage in stages:
            self.manifest.update(stage.pin())

    def run(self, engine: Engine, count: int | None = None) -> None:
        """Does the steps that this object has not done yet, or those among the first `count`."""
        with blaming_damage(self.done.values()):
            for stage in self.stages[len(self.done) : count]:
                step = self.store.run(stage.name, self._spec(stage), partial(self._work, engine, stage))
                self.manifest["steps"][stage.name] = {
                    "folder": f"steps/{step.folder.name}",
                    "seconds": step.seconds,
                    "reused": step.reused,
                }
                self._mark_done(stage, step)
                self.manifest.update(stage.record(step.result))

    def plan(self) -> Iterator[dict[str, Any]]:
        """Each step's name, size and state, without doing it. Only new data is read, to count its rows."""
        for stage in self.stages:
            spec, size = self._spec(stage), stage.size(self._rows_for(stage))
            found = self.store.find(stage.name, spec)
            reason = "" if found else self.store.what_changed(stage.name, spec)
            yield {"step": stage.name, "size": size, "done": bool(found), "reason": reason}
            result = found.result if found else {}
            if stage.adds and not self.source:
                with tempfile.TemporaryDirectory() as scratch:
                    result = result or stage.run(Engine(), self.rows, Location.of(scratch))
                self.manifest.update(stage.record(result))
            self._mark_done(stage, Step(stage.name, self.store.folder(stage.name, spec), result, 0, bool(found)))

    def _spec(self, stage: Stage) -> dict[str, Any]:
        """All that decides the step's result."""
        inputs = {name: self.done[name].folder.name for name in (*self.source, *stage.needs)} | stage.inputs()
        if stage.uses_language:
            inputs |= language_digests(self.manifest["languages"])
        return step_spec(stage.version, {key: stage.recipe.value(key) for key in stage.settings}, inputs)

    def _work(self, engine: Engine, stage: Stage, folder: Location) -> dict[str, Any]:
        if (stage.reads or stage.adds) and not self.has_room:  # the first step that needs the cluster
            for later in self.stages[len(self.done) :]:
                later.require(engine)
            self.has_room = True
        progress.detail(f"{stage.name}: works in {folder}")
        return stage.run(engine, self._rows_for(stage), folder)

    def _rows_for(self, stage: Stage) -> Shards:
        return self.rows if stage.splits is None else self.rows.only(*stage.splits)

    def _mark_done(self, stage: Stage, step: Step) -> None:
        self.done[stage.name] = step
        if stage.adds:
            rows = self._rows_for(stage) if self.source else Shards(step.folder, step.result["shards"])
            self.source, self.rows = [stage.name], rows.at(step.folder)


def _check_columns(stages: Sequence[Stage]) -> None:
    present: set[str] = set()
    for step in stages:
        for stage in step.stages if isinstance(step, Chain) else [step]:
            if missing := set(stage.reads) - present:
                raise TypeError(f"the stage '{stage.name}' reads {sorted(missing)}, which no earlier stage adds")
            present.update(stage.adds)
