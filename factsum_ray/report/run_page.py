"""report.html: one offline page that says what a run read, did and scored."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.config import flatten
from factsum_ray.corpus.record import SPLITS
from factsum_ray.evaluate.metrics import measures
from factsum_ray.evaluate.run_metrics import by_split, score_array, scored_rows
from factsum_ray.report import charts
from factsum_ray.report.pages import render
from factsum_ray.report.statistics import LOF_BIN, TOKEN_BIN, CorpusStatistics

_SPLIT_PREFERENCE = ("test", "oodtest", "validation", "train", "unlabelled")
_EXAMPLES = 3


def render_run_page(
    run: dict[str, Any],
    metrics: dict[str, Any],
    statistics: CorpusStatistics,
    slim: pa.Table,
    summarised: Iterable[pa.Table],
) -> str:
    """`run` and `metrics` are run.json and metrics.json. `summarised` is read once, and only as far as needed."""
    tables = dict(by_split(slim))
    splits = [split for split in _SPLIT_PREFERENCE if split in metrics and split in tables]
    rows = tables[splits[0]] if splits else None
    main_metric = next(iter(metrics[splits[0]]["scores"]), None) if splits else None
    groups = _choose_examples(rows, main_metric) if rows else {}
    found = _fetch([id_ for group in groups.values() for id_ in group], summarised)
    examples = {
        title: [found[id_] | {"rouge2": score} for id_, score in group.items() if id_ in found]
        for title, group in groups.items()
    }
    shaded = next((example for group in examples.values() for example in group), None)
    return render(
        "run.html",
        run=run,
        settings=flatten(run["recipe"]),
        results={split: metrics[split] for split in splits},
        main_metric=main_metric,
        statistics=statistics,
        split_rows={split: statistics.splits[split] for split in SPLITS if statistics.splits[split]},
        pictures=_pictures(run, statistics, rows),
        examples=examples,
        shaded=shaded and shaded | {"shades": _shade(shaded)},
    )


def _choose_examples(rows: pa.Table, metric: str | None) -> dict[str, dict[str, float | None]]:
    """Under each title, ids with their ROUGE-2. No row is shown twice."""
    if metric is None:
        return {"Summaries": dict.fromkeys(rows["id"][:_EXAMPLES].to_pylist())}
    scored = scored_rows(rows, metric)
    rouge2 = score_array(scored, metric, rows["shipped"][0].as_py())[:, measures(metric).index("rouge2"), -1]
    order = np.argsort(-rouge2, kind="stable").tolist()
    each = min(_EXAMPLES, (len(order) - 1) // 2)
    places = {"Typical": [order[len(order) // 2]], "Best": order[:each], "Worst": order[::-1][:each]}
    return {title: {scored["id"][place].as_py(): rouge2[place] for place in places[title]} for title in places}


def _fetch(ids: list[str], summarised: Iterable[pa.Table]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for table in summarised if ids else ():
        if table.num_rows:
            found |= {row["id"]: row for row in table.filter(pc.field("id").isin(ids)).to_pylist()}
        if len(found) == len(ids):
            break
    return found


def _shade(row: dict[str, Any]) -> list[dict[str, Any]]:
    """Each sentence with its two scores, and their places from 0 to 1 within the report's own range."""

    def stretch(values: list[float]) -> list[float]:
        lowest, highest = min(values, default=0), max(values, default=0)
        return [(value - lowest) / (highest - lowest or 1) for value in values]

    columns = {name: row[name] for name in ("lof", "score", "kept")}
    columns |= {"text": row["sentences"], "lof_shade": stretch(row["lof"]), "score_shade": stretch(row["score"])}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _pictures(run: dict[str, Any], statistics: CorpusStatistics, rows: pa.Table | None) -> dict[str, str | None]:
    training = run.get("training") or {}
    tokens = {"before the cut": statistics.tokens_before, "after the cut": statistics.tokens_after}
    lengths = {}
    if rows:
        lengths["by people"] = Counter(rows["target_length"].filter(rows["scored"]).to_pylist())
        lengths["by this run"] = Counter(rows["summary_length"].to_pylist())
    # With no cut, or a random one, no LOF score divides the kept sentences from the dropped.
    extract, threshold = run["recipe"]["extract"], run["threshold"]
    divides = extract["cut"] == "lof" and extract["percent"] and threshold is not None and math.isfinite(threshold)
    return {
        "tokens": charts.histogram(tokens, TOKEN_BIN, ("tokens", "reports")),
        "lengths": charts.histogram(lengths, 1, ("tokens", "texts")),
        "lof": charts.histogram(
            {"sentences": statistics.lof}, LOF_BIN, ("normalised LOF", "sentences"), threshold if divides else None
        ),
        "loss": charts.loss_curve(training.get("history") or [], training.get("validation") or []),
        "kept_words": charts.word_cloud(statistics.kept_words),
        "dropped_words": charts.word_cloud(statistics.dropped_words),
        "justification_words": charts.word_cloud(statistics.justification_words),
    }
