"""Scores summaries a shard at a time into slim rows, and sums those rows up as metrics.json."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.corpus.reasons import reasons_of
from factsum_ray.corpus.record import SPLITS
from factsum_ray.corpus.verdicts import is_false
from factsum_ray.evaluate.baselines import BASELINES, CLAIM_ALONE, baseline_summaries
from factsum_ray.evaluate.faithfulness import CONTRADICTS_VERDICT, FLAG_KINDS, REPEATS_CLAIM, UNSUPPORTED_SENTENCE
from factsum_ray.evaluate.intervals import bootstrap_interval
from factsum_ray.evaluate.leaning import leaning, truth_label
from factsum_ray.evaluate.metrics import PARTS, can_score, measures, score_summaries

SYSTEMS = ("model", "extractive", *BASELINES, CLAIM_ALONE)

_WITH_REASONS = ("people", "model", "extractive", *BASELINES)
_ENDORSING_FLAGS = frozenset({CONTRADICTS_VERDICT, REPEATS_CLAIM})
_MOST_VERDICTS = 20  # some publishers write a verdict as free text
_COPIED = {
    "id": pa.string(),
    "split": pa.string(),
    "verdict": pa.string(),
    "method": pa.string(),
    "shipped": pa.string(),
    "model_supported": pa.list_(pa.bool_()),
    "summary_length": pa.int32(),
    "target_length": pa.int32(),
}
_DERIVED = {
    "scored": pa.bool_(),
    "summary_words": pa.int32(),
    "justification_words": pa.int32(),
    "summary_sentences": pa.int32(),
    "sentences_with_evidence": pa.int32(),
    "unsupported_sentences": pa.int32(),
    "has_claim": pa.bool_(),
    "true_claim": pa.bool_(),
    "flags": pa.list_(pa.string()),
    "false_claim": pa.bool_(),
    "endorsed": pa.bool_(),
}
_READ = ["claim", "speaker", "justification", "language", "sentences", "evidence", "flags"]
_TEXTS = {"model": "model_summary", "extractive": "extractive", CLAIM_ALONE: "claim_line"}  # each system's column


def score_table(summarised: pa.Table, metrics: Sequence[str], baseline_words: int, seed: int) -> pa.Table:
    """One slim row for each row. Column `METRIC/SYSTEM` lists P, R and F of each measure in turn, or is null."""
    scores = {f"{metric}/{system}": pa.list_(pa.float32()) for metric in metrics for system in SYSTEMS}
    leanings = {f"leaning_{system}": pa.float32() for system in _WITH_REASONS}
    rows = summarised.select([*_COPIED, *_READ, "summary", *_TEXTS.values()]).to_pylist()
    return pa.Table.from_pylist(
        [row | _describe(row) | _score(row, metrics, baseline_words, seed) for row in rows],
        schema=pa.schema(_COPIED | _DERIVED | scores | leanings),
    )


def gain_over_draft(slim: pa.Table) -> dict[str, float]:
    """The model's ROUGE-1 plus ROUGE-2 less the extractive draft's, by the first metric, as `gain`.

    `low` is the lower end of its 95% interval, by Student's t, which holds for few rows. Empty for under two rows.
    """
    from scipy.special import stdtrit

    metric = scored_metrics(slim)[0]
    if len(rows := scored_rows(slim, metric).sort_by("id")) < 2:
        return {}
    gains = (score_array(rows, metric, "model") - score_array(rows, metric, "extractive"))[:, :2, -1].sum(axis=1)
    margin = stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / len(gains) ** 0.5
    return {"gain": round(float(gains.mean()), 4), "low": round(float(gains.mean() - margin), 4)}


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


def scored_rows(slim: pa.Table, metric: str) -> pa.Table:
    """The rows that have scores under this metric."""
    return slim.filter(pc.is_valid(slim[f"{metric}/model"]))


def baselines_of(slim: pa.Table) -> tuple[str, ...]:
    """The names of the baselines. The claim alone is one only if some row has a claim."""
    return (*BASELINES, CLAIM_ALONE) if pc.any(slim["has_claim"]).as_py() else BASELINES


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
        "sentences_with_evidence": sum(bool(entry["sentences"]) for entry in row["evidence"]),
        "unsupported_sentences": sum(flag["kind"] == UNSUPPORTED_SENTENCE for flag in row["flags"]),
        "has_claim": bool(row["claim"]),
        "true_claim": truth_label(row["verdict"]),
        "flags": kinds,
        "false_claim": false_claim,
        "endorsed": false_claim and not _ENDORSING_FLAGS.isdisjoint(kinds),
    }


def _score(row: Mapping[str, Any], metrics: Sequence[str], baseline_words: int, seed: int) -> dict[str, Any]:
    """The row's `METRIC/SYSTEM` and `leaning_SYSTEM` columns, without those that are null."""
    reference, claim, language = row["justification"], row["claim"], row["language"]
    if not reference.strip():
        return {}
    texts = {system: row[column] for system, column in _TEXTS.items()}
    texts |= baseline_summaries(row["sentences"], claim, language, baseline_words, seed)
    columns: dict[str, Any] = {}
    for metric in metrics:
        if can_score(metric, reference, language, claim):
            scored = score_summaries(metric, reference, texts.values(), language, claim)
            for system, scores in zip(texts, scored, strict=True):
                columns[f"{metric}/{system}"] = [value for score in scores.values() for value in score]
    if truth_label(row["verdict"]) is not None:
        texts["people"] = reference
        columns |= {f"leaning_{name}": leaning(reasons_of(texts[name], claim, language), row) for name in _WITH_REASONS}
    return columns


def _summarise_split(rows: pa.Table, resamples: int, seed: int) -> dict[str, Any]:
    shipped = rows["shipped"][0].as_py()
    scored = {metric: found for metric in scored_metrics(rows) if (found := scored_rows(rows, metric)).num_rows}
    results = {metric: _summarise_metric(found, metric, shipped, resamples, seed) for metric, found in scored.items()}
    return {
        "rows": rows.num_rows,
        "shipped": shipped,
        **{
            key: {metric: result[key] for metric, result in results.items()}
            for key in ("scores", "gain_over_best_baseline", "gain_over_first_sentences")
        },
        "verdict_auc": _verdict_auc(rows),
        "words": {
            "summary": pc.mean(rows["summary_words"]).as_py(),
            "justification": pc.mean(rows["justification_words"].filter(rows["scored"])).as_py(),
        },
        "trust": _trust(rows),
        "by_verdict": _by_verdict(rows.filter(rows["scored"]), list(scored), shipped),
    }


def _summarise_metric(scored: pa.Table, metric: str, shipped: str, resamples: int, seed: int) -> dict[str, Any]:
    """Every system's scores, and the shipped one's paired gains. Each measure has its own best baseline."""
    baselines = baselines_of(scored)
    values = {system: score_array(scored, metric, system) for system in ("model", "extractive", *baselines)}
    f_scores = {system: array[..., -1] for system, array in values.items()}  # by row and measure
    best = [baselines[place] for place in np.argmax([f_scores[name].mean(axis=0) for name in baselines], axis=0)]
    best_scores = np.column_stack([f_scores[name][:, measure] for measure, name in enumerate(best)])
    gains = [f_scores[shipped] - best_scores, f_scores[shipped] - f_scores["first-sentences"]]
    intervals = bootstrap_interval(np.stack([*f_scores.values(), *gains], axis=1), resamples, seed)
    over_best, over_first = (
        _by_measure(metric, ("difference", "low", "high"), gain.mean(axis=0), interval)
        for gain, interval in zip(gains, intervals[len(values) :], strict=True)
    )
    return {
        "scores": {
            system: _by_measure(metric, (*PARTS, "low", "high"), array.mean(axis=0), interval)
            for (system, array), interval in zip(values.items(), intervals[: len(values)], strict=True)
        },
        "gain_over_best_baseline": {
            measure: {"baseline": name, **gain} for (measure, gain), name in zip(over_best.items(), best, strict=True)
        },
        "gain_over_first_sentences": over_first,
    }


def _verdict_auc(rows: pa.Table) -> dict[str, float]:
    """How well each system's reasons tell true claims from false ones. Empty unless there are some of both."""
    from sklearn.metrics import roc_auc_score  # slow to import

    rows = rows.filter(pc.is_valid(rows["leaning_people"]))
    labels = rows["true_claim"].to_pylist()
    if len(set(labels)) < 2:
        return {}
    return {name: round(float(roc_auc_score(labels, rows[f"leaning_{name}"].to_numpy())), 4) for name in _WITH_REASONS}


def _by_measure(metric: str, keys: Sequence[str], *columns: np.ndarray) -> dict[str, dict[str, float]]:
    table = np.column_stack(columns).round(4).tolist()
    return {name: dict(zip(keys, row, strict=True)) for name, row in zip(measures(metric), table, strict=True)}


def _trust(rows: pa.Table) -> dict[str, Any]:
    def total(values: pa.ChunkedArray) -> int:
        return pc.sum(values, min_count=0).as_py()

    def percent(part: int, whole: int) -> float | None:
        return 100 * part / whole if whole else None

    kinds = dict.fromkeys(FLAG_KINDS, 0) | Counter(pc.list_flatten(rows["flags"]).to_pylist())
    sentences, written = total(rows["summary_sentences"]), pc.list_flatten(rows["model_supported"])
    return {
        "flagged": 100 * total(pc.greater(pc.list_value_length(rows["flags"]), 0)) / rows.num_rows,
        "flags": {kind: 100 * count / rows.num_rows for kind, count in kinds.items()},
        "extractive": 100 * total(pc.equal(rows["method"], "extractive")) / rows.num_rows,
        "sentences_with_evidence": percent(total(rows["sentences_with_evidence"]), sentences),
        "supported_sentences": percent(sentences - total(rows["unsupported_sentences"]), sentences),
        "supported_as_written": percent(total(written), len(written)),
        "false_claims": total(rows["false_claim"]),
        "false_claims_endorsed": total(rows["endorsed"]),
    }


def _by_verdict(scored: pa.Table, metrics: Sequence[str], system: str) -> dict[str, Any]:
    """The system's scores for each of the commonest verdicts, as the publisher wrote them."""
    results = {}
    for verdict, count in Counter(filter(None, scored["verdict"].to_pylist())).most_common(_MOST_VERDICTS):
        rows = scored.filter(pc.field("verdict") == verdict)
        scores = {
            metric: _by_measure(metric, PARTS, score_array(found, metric, system).mean(axis=0))
            for metric in metrics
            if (found := scored_rows(rows, metric)).num_rows
        }
        results[verdict] = {"rows": count, "scores": scores}
    return results
