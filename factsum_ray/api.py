"""The verbs, for notebooks and programs. Settings are `key=value` strings, as on the command line.

A `source` is a file or folder (local or s3://), a record as a mapping, or several of either. Each verb imports only
what it needs, so `read` and `score` never load torch.
"""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from factsum_ray.arguments import CLUSTER_FROM, Place, Source

if TYPE_CHECKING:
    from factsum_ray.evaluate.comparison import Comparison
    from factsum_ray.store.runs import Run


def run(recipe: str | None = None, *settings: str, data: Place | None = None, out: Place | None = None) -> "Run":
    """The main job, on Ray. The result has `metrics`, `manifest` and `out`, and other verbs take it as `run`."""
    from factsum_ray.commands.run import run_job
    from factsum_ray.config import load_recipe

    return run_job(load_recipe(recipe or default_recipe(), settings), data, out)


def compare(
    name: str | None = None,
    *settings: str,
    vary: Sequence[str] = (),
    seeds: Sequence[int] = (),
    parallel: int | None = None,
    data: Place | None = None,
    out: Place | None = None,
) -> "Comparison":
    """Runs a ready-made comparison, or a recipe with each combination of `vary` (`key=a,b`) beside its controls."""
    from factsum_ray.arms import plan_arms
    from factsum_ray.commands.compare import run_arms

    return run_arms(plan_arms(name or default_recipe(), settings, vary, seeds), data, out, parallel)


def read(source: Source, *settings: str) -> list[dict[str, Any]]:
    """The records as the pipeline reads them. Rows that are set aside are listed on standard error."""
    from factsum_ray.commands.read import read_source

    return list(read_source(source, settings))


def extract(source: Source, *settings: str, run: "Place | Run | None" = None) -> list[dict[str, Any]]:
    """Records with `sentences`, each a `{text, lof, kept, score}`. With no run, the threshold comes from the input."""
    from factsum_ray.commands.summarize import extract_rows

    return list(extract_rows(source, settings, run))


def summarize(source: Source, *settings: str, run: "Place | Run | None" = None) -> list[dict[str, Any]]:
    """As `extract`, plus `summary`, `method`, `evidence` and `flags`. With no run, the summary is extractive."""
    from factsum_ray.commands.summarize import summary_rows

    return list(summary_rows(source, settings, run))


def summarize_corpus(source: Place | Iterable[Place], *settings: str, run: "Place | Run", out: Place) -> dict[str, Any]:
    """As `summarize`, for files of any size: sharded, resumable, and into the Parquet dataset `out`. Returns counts."""
    from factsum_ray.commands import summarize_corpus as summarizing

    return summarizing.summarize_corpus(
        [source] if isinstance(source, str | os.PathLike) else source, settings, run, out
    )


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
    *words: Place,
    run: "Place | Run | Sequence[Place | Run]" = (),
    out: Place | None = None,
    corpus: Place | None = None,
    date: str | None = None,
    cluster_from: int = CLUSTER_FROM,
    **options: Any,
) -> dict[str, Any]:
    """Gathers the sources, then summarises what is new or changed. Returns the night's `night.json` and `folder`.

    A word is `SOURCE`, `SOURCE=ADDRESS`, a folder of new files, or a setting. Options and failures are as in `scrape`.
    """
    from factsum_ray.commands.nightly import run_night

    runs = list(run) if isinstance(run, list | tuple) else [run]
    return run_night([os.fspath(word) for word in words], runs, out, corpus, date, cluster_from, options)


def default_recipe() -> str:
    return os.environ.get("FACTSUM_RECIPE") or "demo"
