"""Dropout masks as hashes of a seed and a place, so that the backward pass recomputes them instead of storing them."""

# Triton's compiler gives annotations a meaning of its own, so kernels have only those that it needs.
# mypy: allow-untyped-defs

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor


class Noise(NamedTuple):
    seed: Tensor  # drawn on the device, so that each replay of a CUDA graph gets a new one
    threshold: int  # a value stays if the top 24 bits of its hash reach this
    scale: float

    @classmethod
    def draw(cls, rate: float, device: torch.device) -> "Noise":
        seed = torch.empty(1, dtype=torch.int32, device=device)
        return cls(seed.random_() if rate else seed, round(rate * 2**24), 1 / (1 - rate))


@triton.jit
def scramble(seed, place):
    """MurmurHash3's finaliser."""
    bits = seed.to(tl.uint32) ^ (place.to(tl.uint32) * 0x61C88647)
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


@triton.jit
def survives(bits, threshold):
    return bits >= (threshold.to(tl.uint32) << 8)


@triton.jit
def drop(values, place, seed, threshold, scale):
    return tl.where(survives(scramble(tl.load(seed), place), threshold), values * scale, 0.0)
