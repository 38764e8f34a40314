"""Sequences laid end to end, so that no work is spent on padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

IGNORED = -100  # a label that adds nothing to the loss


class Spans(NamedTuple):
    """Where each sequence lies among the packed tokens."""

    starts: Tensor
    lengths: Tensor
    longest: int  # an upper bound, known without asking the device

    @classmethod
    def of(cls, lengths: Tensor, longest: int) -> "Spans":
        return cls(lengths.cumsum(0) - lengths, lengths, longest)


class Packed(NamedTuple):
    tokens: Tensor
    spans: Spans


def pack(sequences: Sequence[np.ndarray], device: torch.device) -> Packed:
    lengths = np.array([len(sequence) for sequence in sequences])
    spans = Spans.of(send(lengths, device), int(lengths.max()))
    return Packed(send(np.concatenate(sequences), device), spans)


def send(values: np.ndarray, device: torch.device) -> Tensor:
    """Integers on the device, without waiting for the work that is queued there."""
    tensor = torch.from_numpy(values.astype(np.int64))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
