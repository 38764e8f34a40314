"""Tokenised rows, held as a few flat arrays."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

EXAMPLE_COLUMNS = ["source_ids", "hint_edges", "target_ids"]

# How often a training prompt keeps its verdict and its speaker, so that the model also serves records without them.
VERDICT_SHOWN, SPEAKER_SHOWN = 0.5, 0.9


class Examples:
    def __init__(self, table: pa.Table) -> None:
        self.sources, self.source_edges = _flat(table["source_ids"])
        self.targets, self.target_edges = _flat(table["target_ids"])
        self.hint_edges = table["hint_edges"].combine_chunks().flatten().to_numpy().reshape(-1, 3)
        self.lengths = np.diff(self.source_edges) + np.diff(self.target_edges)

    def __len__(self) -> int:
        return len(self.lengths)

    def source(self, row: int, verdict: bool = True, speaker: bool = True) -> np.ndarray:
        tokens = self.sources[self.source_edges[row] : self.source_edges[row + 1]]
        parts = zip(np.split(tokens, self.hint_edges[row]), (True, verdict, speaker, True), strict=True)
        return np.concatenate([part for part, shown in parts if shown])

    def target(self, row: int) -> np.ndarray:
        return self.targets[self.target_edges[row] : self.target_edges[row + 1]]

    def pairs(self, rows: Iterable[int], seed: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Sources and targets, each with its verdict and speaker shown or hidden at random."""
        generator = np.random.default_rng(seed)
        shown = (VERDICT_SHOWN, SPEAKER_SHOWN)
        return [(self.source(row, *(generator.random(2) < shown)), self.target(row)) for row in rows]


def _flat(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    lists = column.combine_chunks()
    edges = lists.offsets.to_numpy()
    return lists.flatten().to_numpy(), edges - edges[0]
