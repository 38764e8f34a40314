"""Groups rows of similar length, so that each pass fits in memory."""

import numpy as np

from factsum_ray.grouping import within_budget


def group_by_length(lengths: np.ndarray, budget: int, padded: bool = False) -> list[np.ndarray]:
    """Indexes in groups of like length, longest first, each within `budget` tokens unless it is a single row."""
    order = np.argsort(-lengths, kind="stable")
    return [np.array(group) for group in within_budget(order, budget, lengths.__getitem__, padded)]
