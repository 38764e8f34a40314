"""A run: its manifest, and where the models that it names are."""

import os
import re
from dataclasses import dataclass
from typing import Any

from factsum_ray.config import Recipe
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location
from factsum_ray.store.steps import damaged_files

RUN_FORMAT = 1
LATEST, MANIFESTS = "run.json", "runs"
# Within their steps' folders.
MODEL, RANKER, TOKENIZER = "model", "ranker.npz", "tokenizer.json"
STATISTICS, METRICS = "statistics.json", "metrics.json"


@dataclass(frozen=True)
class Run:
    out: Location
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: "str | os.PathLike[str]") -> "Run":
        """The latest run in this folder, or the one whose manifest this is."""
        place = Location.of(path)
        file = place if place.name.endswith(".json") else place / LATEST
        try:
            manifest = file.read_json()
            version = manifest["format"]
        except (FileNotFoundError, NotADirectoryError):
            raise FactsumError(f"{place}: no finished run here; `factsum run --out {place}` makes one") from None
        except (ValueError, KeyError, TypeError):
            raise FactsumError(f"{file}: not the manifest of a run") from None
        if version != RUN_FORMAT:
            raise FactsumError(f"{file}: a newer factsum-ray wrote this run (format {version}); upgrade to open it")
        kept = file.parent.name == MANIFESTS and file.name != LATEST
        return cls(file.parent.parent if kept else file.parent, manifest)

    @classmethod
    def blank(cls) -> "Run":
        """Stands in where there is no run, and has no steps."""
        return cls(Location(""), {"steps": {}})

    def has(self, step: str) -> bool:
        return step in self.manifest["steps"]

    @property
    def is_under_way(self) -> bool:
        return self.has("read") and "finished" not in self.manifest

    @property
    def kept(self) -> Location:
        """The manifest that never changes."""
        return self.out / MANIFESTS / f"{self.manifest['id']}.json"

    def keep(self) -> None:
        if not self.kept.exists():
            self.kept.write_json(self.manifest)

    def make_latest(self) -> None:
        self.keep()
        (self.out / LATEST).write_json(self.manifest)

    @property
    def recipe(self) -> Recipe:
        stored = self.manifest["recipe"]
        prompt = {"target": "whole"} | stored["prompt"]  # until release 0.3, a model learnt the whole justification
        return Recipe.model_validate(stored | {"prompt": prompt})

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.step("score", METRICS).read_json())

    @property
    def embedder(self) -> str:
        return self.step("tune", MODEL).uri if self.has("tune") else self.manifest["embedder"]

    def step(self, name: str, file: str = "") -> Location:
        """A step's folder, or something in it. A run can be moved or copied as a whole."""
        relative = self.manifest["steps"][name]["folder"]
        place = self.out / (f"{relative}/{file}" if file else relative)
        if not re.fullmatch(r"steps/[\w-]+", relative) or not place.exists():
            raise FactsumError(f"{place} is missing: repeat `factsum run` to make it again")
        for damaged in damaged_files(self.out / relative) if file else ():
            if file in (damaged, damaged.partition("/")[0]):
                raise FactsumError(f"{self.out / relative / damaged} is damaged: repeat `factsum run` to make it again")
        return place
