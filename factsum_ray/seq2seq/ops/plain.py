"""Plain torch for a CPU. Attention takes a sequence at a time, which keeps its scores in the cache."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from factsum_ray.seq2seq.packing import Spans
from factsum_ray.seq2seq.relative_bias import RelativeBias

CAPTURABLE = False  # spans are read on the host, which a CUDA graph cannot record
PADDED = False
MASK_WINDOWS = 1 << 22
CACHED_ROWS = 16  # hypotheses whose earlier keys and values fit in a CPU's cache


def dropout(values: Tensor, rate: float) -> Tensor:
    if not rate or not values.is_cpu:
        return F.dropout(values, rate)
    # Drawing a number for each value would take a third of a CPU step. A random slice of one long mask is free.
    size = values.numel()
    start = int(torch.randint(MASK_WINDOWS, ()))
    mask = _long_mask(1 << (size + MASK_WINDOWS).bit_length(), rate, values.dtype)
    return values * mask[start : start + size].view(values.shape)


@cache
def _long_mask(size: int, rate: float, dtype: torch.dtype) -> Tensor:
    kept = np.random.default_rng(0).random(size, dtype=np.float32) >= rate
    return torch.from_numpy(kept).to(dtype) / (1 - rate)


def add_norm(stream: Tensor, update: Tensor, weight: Tensor, epsilon: float, rate: float) -> tuple[Tensor, Tensor]:
    """The fp32 residual stream with a layer's output added, and its RMS norm in the layer's precision."""
    stream = stream + dropout(update, rate)
    return stream, F.rms_norm(stream, weight.shape, weight, epsilon).to(update.dtype)


def activate(hidden: Tensor, gated: bool, rate: float) -> Tensor:
    if not gated:
        return dropout(hidden.relu_(), rate)
    gate, linear = hidden.chunk(2, dim=-1)
    return dropout(F.gelu(gate, approximate="tanh") * linear, rate)


def prepare_bias(bias: RelativeBias, spans: Spans, dtype: torch.dtype) -> Callable[[int], Tensor]:
    matrix = bias.matrix(spans.longest, spans.longest).to(dtype)
    return cache(lambda length: matrix[:, :length, :length])


def attend(
    query: Tensor, key_value: Tensor, queries: Spans, keys: Spans, bias: Callable[[int], Tensor] | None, rate: float
) -> Tensor:
    """`query` is [tokens, heads, size] and `key_value` [tokens, 2, heads, size]. T5 does not scale its scores."""
    outputs = []
    for row_query, row_key_value in zip(_split(query, queries), _split(key_value, keys), strict=True):
        key, value = row_key_value.permute(1, 2, 0, 3)
        row_bias = bias(len(row_query)) if bias else None
        outputs.append(_attend_one(row_query.transpose(0, 1), key, value, row_bias, rate).transpose(0, 1))
    return torch.cat(outputs)


def _attend_one(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, rate: float) -> Tensor:
    # On a CPU this is twice as fast as `scaled_dot_product_attention`.
    scores = query @ key.mT if bias is None else torch.baddbmm(bias, query, key.mT)
    return dropout(scores.softmax(-1), rate) @ value


def _split(values: Tensor, spans: Spans) -> tuple[Tensor, ...]:
    # One split, gaps included: the backward pass of separate slices would fill a whole tensor for each.
    edges = torch.stack([spans.starts, spans.starts + spans.lengths], dim=1).flatten().tolist()
    return values.split(np.diff([0, *edges, len(values)]).tolist())[1::2]


def store_source(key_value: Tensor, keys: Spans) -> Tensor:
    """Rewrites each sequence's part head by head, so that decoding reads it straight through at every step."""
    for part in _split(key_value, keys):
        part.copy_(part.permute(1, 2, 0, 3).contiguous().view(part.shape))
    return key_value


def attend_source(query: Tensor, stored: Tensor, queries: Spans, keys: Spans) -> Tensor:
    """As `attend`, with what `store_source` returned."""
    _, heads, size = query.shape
    outputs = []
    by_report = query.view(len(keys.starts), -1, heads, size).transpose(1, 2)
    for row_query, part in zip(by_report, _split(stored, keys), strict=True):
        key, value = part.view(2, heads, -1, size)
        outputs.append(_attend_one(row_query, key, value, None, 0.0))
    return torch.stack(outputs).transpose(1, 2).flatten(0, 1)


def attend_history(query: Tensor, slots: Tensor, history: Tensor, position: Tensor, bias: Tensor) -> Tensor:
    """One new token a row attends to its earlier ones, whose keys and values are `slots[history[row]]`.

    `bias` is [heads, steps] and ends with the token's bias towards itself. `history` ends at `position`, except for
    operations that run in a graph, where shapes are fixed.
    """
    _, heads, size = query.shape
    length = history.shape[1]
    vectors = slots.view(-1, heads * size)
    # Each head's query is zero in the other heads' features, so one product serves all heads. That is several times
    # faster than a tiny product for each, although most of it multiplies zeros.
    spread = (query[:, None] * torch.eye(heads, dtype=query.dtype, device=query.device)[:, :, None]).flatten(2)
    outputs = []
    for row_query, row_slots in zip(spread.split(CACHED_ROWS), history.split(CACHED_ROWS), strict=True):
        key, value = (F.embedding(2 * row_slots + side, vectors) for side in (0, 1))
        mixed = _attend_one(row_query, key, value, bias[:, -length:].to(query.dtype), 0.0)
        outputs.append(mixed.unflatten(2, (heads, size)).diagonal(dim1=1, dim2=2).mT)
    return torch.cat(outputs)
