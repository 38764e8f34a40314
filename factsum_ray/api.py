"""The verbs, for notebooks and programs. Settings are `key=value` strings, as on the command line.

A `source` is a file or folder (local or s3://), a record as a mapping, a table, or several of these. A table is one of
pandas, Arrow, Hugging Face or Ray, or a mapping of columns. Each verb imports only what it needs, so `read` and `score`
never load torch.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from factsum_ray.arguments import CLUSTER_FROM, Place, Source

if TYPE_CHECKING:
    import pyarrow

    from factsum_ray.evaluate.comparison import Comparison
    from factsum_ray.store.runs import Run


def run(recipe: str | None = None, *settings: str, data: Source = None, out: Place | None = None) -> "Run":
    """The main job, on Ray. The result has `metrics`, `manifest` and `out`, and other verbs take it as `run`."""
    from factsum_ray.commands.run import run_recipe
    from factsum_ray.config import load_recipe

    return run_recipe(load_recipe(recipe or default_recipe(), settings), data, out)


def dry_run(
    recipe: str | None = None, *settings: str, data: Source = None, out: Place | None = None
) -> list[dict[str, Any]]:
    """The steps that `run` would take, each as `{step, size, done, reason}`. Nothing is written."""
    from factsum_ray.commands.run import plan_recipe
    from factsum_ray.config import load_recipe

    return plan_recipe(load_recipe(recipe or default_recipe(), settings), data, out)


def compare(
    name: str | None = None,
    *settings: str,
    vary: Sequence[str] = (),
    seeds: Sequence[int] = (),
    parallel: int | None = None,
    data: Source = None,
    out: Place | None = None,
) -> "Comparison":
    """Runs a ready-made comparison, or a recipe with each combination of `vary` (`key=a,b`) beside its controls."""
    from factsum_ray.arms import plan_arms
    from factsum_ray.commands.compare import run_arms

    return run_arms(plan_arms(name or default_recipe(), settings, vary, seeds), data, out, parallel)


def read(source: Source, *settings: str) -> list[dict[str, Any]]:
    """The records as the pipeline reads them. Rows that are set aside are listed on standard error."""
    from factsum_ray.commands.read import read_source

    return list(map(dict, read_source(source, settings)))


def extract(source: Source, *settings: str, run: "Place | Run | None" = None) -> list[dict[str, Any]]:
    """Records with `sentences`, each a `{text, lof, kept, score}`. With no run, the threshold comes from the input."""
    from factsum_ray.commands.summarize import extract_rows

    return list(map(dict, extract_rows(source, settings, run)))


def summarize(source: Source, *settings: str, run: "Place | Run | None" = None) -> list[dict[str, Any]]:
    """As `extract`, plus `summary`, `reasons`, `method` and what `check` adds. With no run, it is extractive."""
    from factsum_ray.commands.summarize import summary_rows

    return list(map(dict, summary_rows(source, settings, run)))


def summarize_corpus(source: Source, *settings: str, run: "Place | Run", out: Place) -> dict[str, Any]:
    """As `summarize`, for input of any size: sharded, resumable, and into the Parquet dataset `out`. Returns counts."""
    from factsum_ray.commands import summarize_corpus as command

    return command.summarize_corpus(source, settings, run, out)


class Summarizer:
    """`summarize` for `ray.data.Dataset.map_batches`. It loads its models once, and keeps every row and column.

    A row that cannot be summarised has the reason in `set_aside`.
    """

    def __init__(self, *settings: str, run: "Place | Run | None" = None) -> None:
        from factsum_ray.commands.summarize import summarising_stages

        self._chain = summarising_stages(run, settings)
        self._chain.setup()

    def __call__(self, batch: Any) -> "pyarrow.Table":
        from factsum_ray.commands.summarize_batches import summarize_batch

        return summarize_batch(self._chain, batch)


def check(source: Source, *settings: str) -> list[dict[str, Any]]:
    """Rows that have anyone's `summary`, each with its `evidence`, `flags` and `support`."""
    from factsum_ray.commands.check import check_rows

    return list(map(dict, check_rows(source, settings)))


def export(run: "Place | Run", folder: Place) -> dict[str, Any]:
    """Writes the run's model for plain transformers, with its generation settings and a model card."""
    from factsum_ray.commands.export import export_run

    return export_run(run, folder)


def doctor() -> dict[str, Any]:
    """The `device` and `operations` that work here, or on each kind of node, and the `checks` that show it."""
    from factsum_ray.commands.doctor import examine

    return examine()


def score(source: Source, metric: str | None = None) -> dict[str, dict[str, float]]:
    """Mean P, R and F of `summary` against `justification`, in percent. The metric follows the language."""
    from factsum_ray.commands.score import score_source

    return score_source(source, metric)


def scrape(source: str, *addresses: Place, out: Place, reparse: bool = False, **options: Any) -> dict[str, Any]:
    """Brings one source's part of the corpus `out` up to date, and counts the records that are `new` and `changed`.

    The options are those of the command: `since`, `limit`, `window`, `allow`, `delay`, `timeout` and `contact`.
    If anything failed, the rest is done and `SourcesFailed` is raised, with the counts in its `result`.
    """
    from factsum_ray.sources.scraping import scrape_source

    return scrape_source(source, [os.fspath(address) for address in addresses], out, reparse, options)


def nightly(
    *words: Source,
    run: "Place | Run | Sequence[Place | Run]" = (),
    out: Place | None = None,
    corpus: Place | None = None,
    date: str | None = None,
    cluster_from: int = CLUSTER_FROM,
    **options: Any,
) -> dict[str, Any]:
    """Gathers the sources, then summarises what is new or changed. Returns the night's `night.json` and `folder`.

    A word is `SOURCE`, `SOURCE=ADDRESS`, a folder of new files, a table, or a setting. Options and failures are as in
    `scrape`.
    """
    from factsum_ray.commands.nightly import run_night

    runs = list(run) if isinstance(run, list | tuple) else [run]
    return run_night(words, runs, out, corpus, date, cluster_from, options)


def default_recipe() -> str:
    return os.environ.get("FACTSUM_RECIPE") or "demo"
