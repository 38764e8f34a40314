"""Bootstrap intervals for means over rows."""

import numpy as np

_DRAWS_AT_ONCE = 1_000_000


def bootstrap_interval(values: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """The 95% percentile interval of the mean over the first axis, as an array of (low, high) along a new last axis.

    Every column sees the same resamples, so per-row differences between two systems give a paired interval.
    """
    rows = len(values)
    columns = values.reshape(rows, -1).astype(np.float64)
    generator = np.random.default_rng(seed)
    at_once = max(1, _DRAWS_AT_ONCE // rows)
    means = []
    for start in range(0, resamples, at_once):
        draws = generator.integers(rows, size=(min(at_once, resamples - start), rows))
        times_drawn = np.array([np.bincount(draw, minlength=rows) for draw in draws], dtype=np.float64)
        means.append(times_drawn @ columns / rows)
    return np.percentile(np.concatenate(means), [2.5, 97.5], axis=0).T.reshape(*values.shape[1:], 2)
