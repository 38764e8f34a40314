"""Plain torch for a GPU: sequences padded to one length, and one call of attention for them all.

It needs no compiler. That rules out `bmm`, since torch hands some of its shapes to Triton.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from factsum_ray.seq2seq.ops.plain import activate, add_norm, dropout
from factsum_ray.seq2seq.packing import Spans
from factsum_ray.seq2seq.relative_bias import RelativeBias

__all__ = ["activate", "add_norm", "dropout"]

CAPTURABLE = False  # this is the path for when graphs fail
PADDED = True


def prepare_bias(bias: RelativeBias, spans: Spans, dtype: torch.dtype) -> Tensor:
    """[rows, heads, queries, keys], with the padding masked. All layers of a stack share it."""
    return torch.where(_real_keys(spans), bias.matrix(spans.longest, spans.longest).to(dtype), -torch.inf)


def attend(query: Tensor, key_value: Tensor, queries: Spans, keys: Spans, bias: Tensor | None, rate: float) -> Tensor:
    by_row = (len(keys.lengths), -1)
    mask = _real_keys(keys) if bias is None else bias
    return _attend(query.unflatten(0, by_row), key_value.unflatten(0, by_row), mask, rate)


def store_source(key_value: Tensor, keys: Spans) -> Tensor:
    """[reports, tokens, 2, heads, size]."""
    return key_value.unflatten(0, (len(keys.lengths), -1))


def attend_source(query: Tensor, stored: Tensor, queries: Spans, keys: Spans) -> Tensor:
    return attend(query, stored.flatten(0, 1), queries, keys, None, 0.0)


def attend_history(query: Tensor, slots: Tensor, history: Tensor, position: Tensor, bias: Tensor) -> Tensor:
    key_value = slots.index_select(0, history.flatten()).unflatten(0, history.shape)
    # A copy even in fp32: the kernel needs its mask to start at an aligned address.
    mask = bias[None, :, None, -history.shape[1] :].to(query.dtype, copy=True, memory_format=torch.contiguous_format)
    return _attend(query[:, None], key_value, mask, 0.0)


def _attend(query: Tensor, key_value: Tensor, mask: Tensor, rate: float) -> Tensor:
    """[rows * tokens, heads, size], for `query` of [rows, tokens, heads, size]. T5 does not scale its scores."""
    key, value = key_value.transpose(1, 3).unbind(2)
    mixed = F.scaled_dot_product_attention(query.transpose(1, 2), key, value, mask, rate, scale=1.0)
    return mixed.transpose(1, 2).flatten(0, 1)


def _real_keys(keys: Spans) -> Tensor:
    """[rows, 1, 1, keys]. A finished report has a length of 0, but keeps one key so that its softmax is defined."""
    return torch.arange(keys.longest, device=keys.lengths.device) < keys.lengths.clamp(min=1)[:, None, None, None]
