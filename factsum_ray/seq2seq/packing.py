"""Groups sequences by length, and lays a group end to end in one tensor, with or without padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from factsum_ray.grouping import within_budget

IGNORED = -100  # a label that adds nothing to the loss
PADDING_GRAIN = 16  # attention on a GPU copies a mask whose rows are not aligned


class Spans(NamedTuple):
    """Where each sequence lies among the packed tokens. Padded ones lie `longest` apart, and `starts` is unused."""

    starts: Tensor
    lengths: Tensor
    longest: int  # an upper bound, known without asking the device

    @classmethod
    def of(cls, lengths: Tensor, longest: int) -> "Spans":
        return cls(lengths.cumsum(0) - lengths, lengths, longest)


class Packed(NamedTuple):
    tokens: Tensor
    spans: Spans


def pack(sequences: Sequence[np.ndarray], device: torch.device, padded_length: int | None = None) -> Packed:
    lengths = np.array([len(sequence) for sequence in sequences])
    spans = Spans.of(send(lengths, device), padded_length or int(lengths.max()))
    return Packed(send(np.concatenate(pad(sequences, padded_length) if padded_length else sequences), device), spans)


def pad(sequences: Sequence[np.ndarray], length: int, filler: int = 0) -> list[np.ndarray]:
    return [np.concatenate([sequence, np.full(length - len(sequence), filler)]) for sequence in sequences]


def round_up(size: int, grain: int) -> int:
    return -(-size // grain) * grain


def send(values: np.ndarray, device: torch.device) -> Tensor:
    """Integers on the device, without waiting for the work that is queued there."""
    tensor = torch.from_numpy(values.astype(np.int64))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def group_by_length(lengths: np.ndarray, budget: int, padded: bool = False) -> list[np.ndarray]:
    """Indexes in groups of like length, longest first, each within `budget` tokens unless it is a single row."""
    order = np.argsort(-lengths, kind="stable")
    return [np.array(group) for group in within_budget(order, budget, lengths.__getitem__, padded)]
