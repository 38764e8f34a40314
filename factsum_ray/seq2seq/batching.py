"""Which rows train together. The plan depends on neither the workers nor their memory, only on the seed."""

from collections.abc import Iterator

import numpy as np

from factsum_ray.grouping import within_budget


def plan_steps(rows: int, batch_size: int, epochs: int, seed: int) -> Iterator[np.ndarray]:
    """The rows of each optimiser step: every row once an epoch."""
    for epoch in range(epochs):
        order = np.random.default_rng([seed, epoch]).permutation(rows)
        yield from np.array_split(order, steps_an_epoch(rows, batch_size))


def steps_an_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def share_of(lengths: np.ndarray, rank: int, workers: int) -> np.ndarray:
    """Indexes of one worker's rows, dealt by length so that all get about as many tokens. It may get none."""
    return np.argsort(-lengths, kind="stable")[rank::workers]


def group_by_length(lengths: np.ndarray, budget: int, padded: bool = False) -> list[np.ndarray]:
    """Indexes in groups of like length, longest first, each within `budget` tokens unless it is a single row."""
    order = np.argsort(-lengths, kind="stable")
    return [np.array(group) for group in within_budget(order, budget, lengths.__getitem__, padded)]
