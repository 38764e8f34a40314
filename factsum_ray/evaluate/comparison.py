"""Compares the arms of an experiment on the same rows, with paired intervals against a baseline arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.intervals import bootstrap_interval
from factsum_ray.evaluate.metrics import measures
from factsum_ray.evaluate.run_metrics import baselines_of, by_split, score_array, scored_metrics, scored_rows


@dataclass(frozen=True)
class Estimate:
    """One measure of one arm, in percent, as the mean over rows and seeds."""

    p: float
    r: float
    f: float
    spread: float | None  # the standard deviation of F over seeds; None with one seed
    difference: float  # F less the baseline arm's
    low: float  # the difference's 95% paired bootstrap interval
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class ComparisonRow:
    split: str
    name: str
    kind: str  # "baseline" for the baseline arm, "arm" for another, "untrained" for a summary that needs no training
    rows: int
    seeds: int
    scores: dict[str, Estimate]  # by measure


@dataclass(frozen=True)
class Comparison:
    metric: str
    baseline: str
    rows: list[ComparisonRow]


def compare_arms(
    arms: Mapping[str, Sequence[pa.Table]], baseline: str, metric: str, resamples: int, seed: int
) -> Comparison:
    """Each arm has one slim table a seed. Within a split, only the ids that every table scored are compared."""
    if baseline not in arms:
        raise FactsumError(f"the baseline '{baseline}' is not an arm: choose one of {', '.join(arms)}")
    for name, tables in arms.items():
        if not tables or any(metric not in scored_metrics(table) for table in tables):
            raise FactsumError(f"arm '{name}' has no '{metric}' scores: add the metric to its score.metrics")
    splits = {name: [dict(by_split(scored_rows(table, metric))) for table in arms[name]] for name in arms}
    rows: list[ComparisonRow] = []
    for split in splits[baseline][0]:
        if paired := _pair(splits, split):
            rows += _compare_split(split, paired, baseline, metric, resamples, seed)
    if not rows:
        raise FactsumError("the arms have no scored row in common: run them on the same data")
    return Comparison(metric, baseline, rows)


def _pair(arms: Mapping[str, list[dict[str, pa.Table]]], split: str) -> dict[str, list[pa.Table]]:
    """Every table's rows of this split for the ids that they share, in one order. Empty if they share none."""
    runs = [run for seeds in arms.values() for run in seeds]
    if any(split not in run for run in runs):
        return {}
    common = reduce(lambda kept, ids: kept.filter(pc.is_in(kept, ids)), (run[split]["id"].unique() for run in runs))
    if not len(common):
        return {}
    return {
        name: [run[split].take(pc.index_in(common, run[split]["id"].combine_chunks())) for run in seeds]
        for name, seeds in arms.items()
    }


def _compare_split(
    split: str, arms: Mapping[str, list[pa.Table]], baseline: str, metric: str, resamples: int, seed: int
) -> Iterator[ComparisonRow]:
    def read(arm: str, system: str) -> np.ndarray:
        return np.stack([score_array(table, metric, system) for table in arms[arm]])  # seed, row, measure, part

    entries = [(name, "baseline" if name == baseline else "arm", read(name, "model")) for name in arms]
    entries += [(system, "untrained", read(baseline, system)) for system in baselines_of(arms[baseline][0])]
    reference = read(baseline, "model")[..., -1].mean(axis=0)
    differences = np.stack([values[..., -1].mean(axis=0) - reference for _, _, values in entries], axis=1)
    # Rounding keeps a float's last digit, in the mean of equal seeds, from passing for a real difference.
    intervals = bootstrap_interval(differences, resamples, seed).round(9)
    for place, (name, kind, values) in enumerate(entries):
        seeds, rows = values.shape[:2]
        by_seed = values.mean(axis=1)
        scores = {}
        for index, measure in enumerate(measures(metric)):
            precision, recall, f_score = by_seed[:, index].mean(axis=0).tolist()
            spread = float(by_seed[:, index, -1].std(ddof=1)) if seeds > 1 else None
            difference = float(differences[:, place, index].mean())
            scores[measure] = Estimate(
                precision, recall, f_score, spread, difference, *intervals[place, index].tolist()
            )
        yield ComparisonRow(split, name, kind, rows, seeds, scores)
