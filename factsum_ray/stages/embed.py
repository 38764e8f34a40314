"""Splits each report into sentences, embeds them and scores them with LOF. The vectors never leave the worker."""

from functools import cache

import pyarrow as pa

from factsum_ray.config import ExtractSettings
from factsum_ray.corpus.languages import get_language
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.vectors import load_vectors
from factsum_ray.stages.base import Hardware, Job, Stage
from factsum_ray.store.models import model_revision, pinned

EMBEDDERS_A_GPU = 4  # each spends most of its time on the CPU, splitting and tokenising


class Embed(Stage):
    name = "embed"
    reads, adds = ("report", "claim", "language"), ("sentences", "lof", "features")
    uses_language = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        kind = job.recipe.extract.vectors
        self.is_pretrained = kind not in ("tfidf", "doc2vec")
        by_kind = {"tfidf": [], "doc2vec": ["seed"]}.get(kind, ["extract.precision"])
        self.settings = ["extract.vectors", "extract.neighbours", *by_kind]
        self.needs = ["tune"] if kind == "sbert-tuned" else []
        self.hardware = Hardware(copies_a_gpu=EMBEDDERS_A_GPU if kind.startswith("sbert") else 0, slow_setup=True)

    def pin(self) -> dict[str, str]:
        return {"embedder": pinned(self.recipe.extract.model) if self.is_pretrained else ""}

    def inputs(self) -> dict[str, str]:
        return {"embedder": model_revision(self.job.run.manifest["embedder"])} if self.is_pretrained else {}

    def setup(self) -> None:
        run, settings, seed = self.job.run, self.recipe.extract, self.recipe.seed
        named = settings.model if settings.model != ExtractSettings().model else None
        # With no run and no model named, each language has its own embedder, which is loaded at its first report.
        self.model = run.embedder if "embedder" in run.manifest else named
        self.load = cache(lambda model: load_vectors(settings.model_copy(update={"model": model}), seed))

    def apply(self, table: pa.Table) -> pa.Table:
        places: dict[str, list[int]] = {}
        for place, language in enumerate(table["language"].to_pylist()):
            places.setdefault(self.model or get_language(language).embedder, []).append(place)
        neighbours = self.recipe.extract.neighbours
        parts = [analyse(table.take(rows), self.load(model), neighbours) for model, rows in places.items()]
        order = [place for rows in places.values() for place in rows]
        return pa.concat_tables(parts).take(sorted(range(len(order)), key=order.__getitem__))
