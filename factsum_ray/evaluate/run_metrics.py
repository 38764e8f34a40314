"""Scores summaries a shard at a time into slim rows, and sums those rows up as metrics.json."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.corpus.record import SPLITS
from factsum_ray.corpus.verdicts import is_false
from factsum_ray.evaluate.baselines import BASELINES, baseline_summaries
from factsum_ray.evaluate.faithfulness import CONTRADICTS_VERDICT, FLAG_KINDS, REPEATS_CLAIM
from factsum_ray.evaluate.intervals import bootstrap_interval
from factsum_ray.evaluate.metrics import PARTS, measures, score_summaries

SYSTEMS = ("model", "extractive", *BASELINES)

_ENDORSING_FLAGS = frozenset({CONTRADICTS_VERDICT, REPEATS_CLAIM})
_MOST_VERDICTS = 20  # some publishers write a verdict as free text
_COPIED = {
    "id": pa.string(),
    "split": pa.string(),
    "verdict": pa.string(),
    "method": pa.string(),
    "summary_length": pa.int32(),
    "target_length": pa.int32(),
}
_DERIVED = {
    "scored": pa.bool_(),
    "summary_words": pa.int32(),
    "justification_words": pa.int32(),
    "summary_sentences": pa.int32(),
    "supported_sentences": pa.int32(),
    "flags": pa.list_(pa.string()),
    "false_claim": pa.bool_(),
    "endorsed": pa.bool_(),
}
_READ = ["claim", "justification", "language", "sentences", "summary", "extractive", "evidence", "flags"]


def score_table(summarised: pa.Table, metrics: Sequence[str], baseline_words: int, seed: int) -> pa.Table:
    """One slim row for each row. Column `METRIC/SYSTEM` lists P, R and F of each measure in turn, or is null."""
    scores = {f"{metric}/{system}": pa.list_(pa.float32()) for metric in metrics for system in SYSTEMS}
    rows = summarised.select([*_COPIED, *_READ]).to_pylist()
    return pa.Table.from_pylist(
        [row | _describe(row) | _score(row, metrics, baseline_words, seed) for row in rows],
        schema=pa.schema(_COPIED | _DERIVED | scores),
    )


def summarise_scores(slim: pa.Table, resamples: int, seed: int) -> dict[str, Any]:
    """The content of metrics.json. A split with no justifications has its lengths and trust rates, and no scores."""
    return {split: _summarise_split(rows, resamples, seed) for split, rows in by_split(slim)}


def by_split(slim: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    """Each split that has rows, sorted by id so that no interval depends on how the rows were sharded."""
    for split in SPLITS if slim.num_rows else ():
        rows = slim.filter(pc.field("split") == split)
        if rows.num_rows:
            yield split, rows.sort_by("id")


def scored_metrics(slim: pa.Table) -> list[str]:
    return [name.removesuffix("/model") for name in slim.column_names if name.endswith("/model")]


def score_array(scored: pa.Table, metric: str, system: str) -> np.ndarray:
    """The percent scores of rows that were all scored, indexed by row, measure and P, R, F."""
    flat = pc.list_flatten(scored[f"{metric}/{system}"]).to_numpy().astype(np.float64)
    return 100 * flat.reshape(scored.num_rows, len(measures(metric)), len(PARTS))


def _describe(row: Mapping[str, Any]) -> dict[str, Any]:
    kinds = sorted({flag["kind"] for flag in row["flags"]})
    false_claim = is_false(row["verdict"])
    return {
        "scored": bool(row["justification"].strip()),
        "summary_words": len(row["summary"].split()),
        "justification_words": len(row["justification"].split()),
        "summary_sentences": len(row["evidence"]),
        "supported_sentences": sum(bool(entry["sentences"]) for entry in row["evidence"]),
        "flags": kinds,
        "false_claim": false_claim,
        "endorsed": false_claim and not _ENDORSING_FLAGS.isdisjoint(kinds),
    }


def _score(row: Mapping[str, Any], metrics: Sequence[str], baseline_words: int, seed: int) -> dict[str, list[float]]:
    if not row["justification"].strip():
        return {}
    texts = {"model": row["summary"], "extractive": row["extractive"]}
    texts |= baseline_summaries(row["sentences"], row["claim"], row["language"], baseline_words, seed)
    return {
        f"{metric}/{system}": [value for score in scores.values() for value in score]
        for metric in metrics
        for system, scores in zip(
            texts, score_summaries(metric, row["justification"], texts.values(), row["language"]), strict=True
        )
    }


def _summarise_split(rows: pa.Table, resamples: int, seed: int) -> dict[str, Any]:
    scored = rows.filter(rows["scored"])
    metrics = scored_metrics(rows) if scored.num_rows else []
    results = {metric: _summarise_metric(scored, metric, resamples, seed) for metric in metrics}
    return {
        "rows": rows.num_rows,
        "scores": {metric: scores for metric, (scores, _) in results.items()},
        "gain_over_first_sentences": {metric: gain for metric, (_, gain) in results.items()},
        "words": {
            "summary": pc.mean(rows["summary_words"]).as_py(),
            "justification": pc.mean(scored["justification_words"]).as_py(),
        },
        "trust": _trust(rows),
        "by_verdict": _by_verdict(scored, metrics),
    }


def _summarise_metric(scored: pa.Table, metric: str, resamples: int, seed: int) -> tuple[dict, dict]:
    """Every system's scores, and the model's paired gain over the first sentences."""
    values = {system: score_array(scored, metric, system) for system in SYSTEMS}
    gain = (values["model"] - values["first-sentences"])[..., -1]
    f_scores = np.stack([*(array[..., -1] for array in values.values()), gain], axis=1)
    *intervals, gain_interval = bootstrap_interval(f_scores, resamples, seed)
    scores = {
        system: _by_measure(metric, (*PARTS, "low", "high"), array.mean(axis=0), interval)
        for (system, array), interval in zip(values.items(), intervals, strict=True)
    }
    return scores, _by_measure(metric, ("difference", "low", "high"), gain.mean(axis=0), gain_interval)


def _by_measure(metric: str, keys: Sequence[str], *columns: np.ndarray) -> dict[str, dict[str, float]]:
    table = np.column_stack(columns).round(4).tolist()
    return {name: dict(zip(keys, row, strict=True)) for name, row in zip(measures(metric), table, strict=True)}


def _trust(rows: pa.Table) -> dict[str, Any]:
    def total(values: pa.ChunkedArray) -> int:
        return pc.sum(values, min_count=0).as_py()

    kinds = dict.fromkeys(FLAG_KINDS, 0) | Counter(pc.list_flatten(rows["flags"]).to_pylist())
    sentences = total(rows["summary_sentences"])
    return {
        "flagged": 100 * total(pc.greater(pc.list_value_length(rows["flags"]), 0)) / rows.num_rows,
        "flags": {kind: 100 * count / rows.num_rows for kind, count in kinds.items()},
        "extractive": 100 * total(pc.equal(rows["method"], "extractive")) / rows.num_rows,
        "sentences_with_evidence": 100 * total(rows["supported_sentences"]) / sentences if sentences else None,
        "false_claims": total(rows["false_claim"]),
        "false_claims_endorsed": total(rows["endorsed"]),
    }


def _by_verdict(scored: pa.Table, metrics: Sequence[str]) -> dict[str, Any]:
    """The model's scores for each of the commonest verdicts, as the publisher wrote them."""
    results = {}
    for verdict, count in Counter(filter(None, scored["verdict"].to_pylist())).most_common(_MOST_VERDICTS):
        rows = scored.filter(pc.field("verdict") == verdict)
        scores = {name: _by_measure(name, PARTS, score_array(rows, name, "model").mean(axis=0)) for name in metrics}
        results[verdict] = {"rows": count, "scores": scores}
    return results
