"""The cut (the thesis's Algorithm 2): one LOF threshold for a whole corpus, found from counts that shards add up."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.config import ExtractSettings
from factsum_ray.extraction.columns import list_column, list_rows, with_column
from factsum_ray.extraction.seeding import text_random

GRID = 2**16  # a power of two, so that a threshold on it compares exactly with any float
RANDOM_DRAWS = 32

ScoreCounts = Counter[int]  # how many sentences have each normalised LOF, in steps of 1/GRID, rounded up


def count_scores(table: pa.Table) -> ScoreCounts:
    steps = np.ceil(pc.list_flatten(table["lof"]).to_numpy() * GRID).astype(int)
    return Counter(steps.tolist())


def find_threshold(counts: ScoreCounts, percent: float) -> float:
    """The lowest threshold that at most `percent` of the sentences exceed. It is 1 if none may be cut."""
    room = counts.total() * percent / 100
    if room >= 1:
        for step, count in sorted(counts.items(), reverse=True):
            room -= count
            if room < 0:
                return step / GRID
    return 1.0


def apply_cut(table: pa.Table, threshold: float, settings: ExtractSettings, seed: int) -> pa.Table:
    """Adds `kept`. A report whose sentences all exceed the threshold keeps the lowest."""
    kept = [lof <= max(threshold, lof.min(initial=1)) for lof in list_rows(table["lof"])]
    if settings.cut == "random":
        reports = table["sentences"].to_pylist()
        kept = [_random_cut(sentences, by_lof, seed) for sentences, by_lof in zip(reports, kept, strict=True)]
    return with_column(table, "kept", list_column(kept, np.bool_))


def _random_cut(sentences: list[str], kept_by_lof: np.ndarray, seed: int) -> np.ndarray:
    """Which sentences stay after dropping random ones. Of several draws, it takes the nearest to LOF's cut in words."""
    if kept_by_lof.all():
        return kept_by_lof
    lengths = np.array([len(sentence.split()) for sentence in sentences])
    places = np.tile(np.arange(len(sentences)), (RANDOM_DRAWS, 1))
    orders = text_random(" ".join(sentences), seed).permuted(places, axis=1)[:, :-1]
    misses = np.abs(lengths[orders].cumsum(axis=1) - lengths[~kept_by_lof].sum())
    draw, last = np.unravel_index(misses.argmin(), misses.shape)
    return ~np.isin(places[0], orders[draw, : last + 1])
