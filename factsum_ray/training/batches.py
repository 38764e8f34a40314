"""Which rows train together. The plan depends only on the seed, not on the workers or their memory."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

Example = tuple[np.ndarray, ...]  # the tokens of a row's texts: a source and its target, or a triplet
Row = TypeVar("Row", bound=Example)


def plan_steps(rows: int, batch_size: int, epochs: int, seed: int) -> Iterator[np.ndarray]:
    """The rows of each optimiser step. Every row comes once in each epoch."""
    for epoch in range(epochs):
        order = np.random.default_rng([seed, epoch]).permutation(rows)
        yield from np.array_split(order, steps_per_epoch(rows, batch_size))


def steps_per_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def share_of(batch: Sequence[Row], rank: int, workers: int) -> list[Row]:
    """One worker's part of a batch, which may be empty. Rows are dealt by length, so the parts have similar tokens."""
    return sorted(batch, key=lambda example: -sum(map(len, example)))[rank::workers]
