"""FlashAttention (Dao 2023) over packed sequences, with T5's relative bias, its gradient, and dropout.

The bias stops changing some way from the diagonal. So the few tiles near the diagonal read it from one small band,
and every other tile adds a single number: nothing of the size of the score matrix is ever in memory.
"""

# Triton's compiler gives annotations a meaning of its own, so kernels have only those that it needs.
# mypy: allow-untyped-defs

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from factsum_ray.seq2seq.ops.triton_dropout import Noise, scramble, survives
from factsum_ray.seq2seq.packing import Spans
from factsum_ray.seq2seq.relative_bias import RelativeBias

TILE = tl.constexpr(64)
LOG2_E = tl.constexpr(1.4426950408889634)


class Band(NamedTuple):
    """[heads, tile, tiles * tile]: the bias of a row of tiles, centred on the diagonal. The outer two are constant."""

    values: Tensor
    rounded: Tensor  # what the kernels read; gradients go to the fp32 `values`
    causal: bool


def prepare_bias(bias: RelativeBias, spans: Spans, dtype: torch.dtype) -> Band:
    tile = TILE.value
    reach = triton.cdiv(bias.max_distance, tile) + 1
    values = bias.matrix(tile, (2 * reach + 1) * tile, first_key=-reach * tile)
    return Band(values, values.detach().to(dtype), bias.causal)


def attend(query: Tensor, key_value: Tensor, queries: Spans, keys: Spans, bias: Band | None, rate: float) -> Tensor:
    noise = Noise.draw(rate, query.device)
    return _Attend.apply(query, key_value, bias.values if bias else None, queries, keys, bias, noise)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key_value: Tensor, _: Tensor | None, queries: Spans, keys: Spans, bias: Band | None,
        noise: Noise,
    ) -> Tensor:  # fmt: skip
        tokens, heads, size = query.shape
        # With a reach of 0 the band is never read, so cross-attention needs no kernels of its own.
        band, reach = (bias.rounded, bias.rounded.shape[2] // TILE.value // 2) if bias else (query, 0)
        causal = int(bool(bias and bias.causal))
        ctx.shared = (*queries[:2], *keys[:2], band, reach, causal, tokens, *noise, heads, size, noise.threshold > 0)
        ctx.grids = [(triton.cdiv(spans.longest, TILE.value), heads, len(spans.starts)) for spans in (queries, keys)]
        ctx.band_shape = band.shape if bias else None
        # Tiles fetched ahead: as many as fit in an A40's 99 KiB of shared memory.
        ctx.stages = 3 if size * query.element_size() <= 128 else 1
        output, log_sums = torch.empty_like(query), query.new_empty(heads, tokens, dtype=torch.float32)
        _forward[ctx.grids[0]](query, key_value, output, log_sums, *ctx.shared, num_stages=ctx.stages)
        ctx.save_for_backward(query, key_value, output, log_sums)
        return output

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        query, key_value, output, log_sums = ctx.saved_tensors
        d_query, d_key_value, means = torch.empty_like(query), torch.empty_like(key_value), torch.empty_like(log_sums)
        d_band = log_sums.new_zeros(ctx.band_shape or 1)
        inputs = (query, key_value, gradients[0].contiguous(), log_sums, means)
        _backward_queries[ctx.grids[0]](*inputs, output, d_query, d_band, *ctx.shared, num_stages=ctx.stages)
        _backward_keys[ctx.grids[1]](*inputs, d_key_value, *ctx.shared, num_stages=ctx.stages)
        return d_query, d_key_value, d_band if ctx.band_shape else None, None, None, None, None


_kernel = triton.jit(do_not_specialize=["reach", "causal", "tokens", "threshold"])


@triton.jit
def _span(starts, lengths):
    return tl.load(starts + tl.program_id(2)), tl.load(lengths + tl.program_id(2)).to(tl.int32)


@triton.jit
def _tile(start, length, index, STRIDE: tl.constexpr, SIZE: tl.constexpr):
    """Offsets of this head's features in one tile of a sequence, and which of its rows exist."""
    row = tl.arange(0, TILE) + index * TILE
    offsets = start * STRIDE + (row[:, None] * STRIDE + tl.program_id(1) * SIZE + tl.arange(0, SIZE)[None, :])
    return offsets, (row < length)[:, None]


@triton.jit
def _load(pointers, real, CAREFUL: tl.constexpr):
    return tl.load(pointers, real, 0.0) if CAREFUL else tl.load(pointers)


@triton.jit
def _band_tile(band, reach, distance, query_lane, key_lane):
    return band + ((tl.program_id(1) * TILE + query_lane) * (2 * reach + 1) + reach + distance) * TILE + key_lane


@triton.jit
def _outer_bias(band, reach, side):
    return tl.load(_band_tile(band, reach, side * reach, 0, 0), reach > 0, 0.0).to(tl.float32) * LOG2_E


@triton.jit
def _route(diagonal, first, end, length, reach, CAREFUL: tl.constexpr):
    """The tiles in [first, end) for one of two loops without branches: how many, and the numbers for `_visit`.

    The careful loop takes those near the diagonal and a last, partly filled one. The quick loop takes the rest.
    """
    full = tl.minimum(length // TILE, end)
    near = tl.minimum(tl.maximum(diagonal - reach + 1, first), full)
    after_near = tl.minimum(tl.maximum(diagonal + reach, near), full)
    if CAREFUL:
        count, start, gap_start, gap_end = after_near - near + end - full, near, after_near, full
    else:
        count, start, gap_start, gap_end = near - first + full - after_near, first, near, after_near
    return count, start, gap_start, gap_end - gap_start


@triton.jit
def _visit(turn, start, gap_start, gap):
    return start + turn + tl.where(start + turn >= gap_start, gap, 0)


@triton.jit
def _has_band(reach):
    return tl.full([TILE, TILE], reach, tl.int32) > 0


@triton.jit
def _near_bias(band, reach, distance, query_lane, key_lane):
    place = _band_tile(band, reach, tl.minimum(tl.maximum(distance, -reach), reach), query_lane, key_lane)
    return tl.load(place, _has_band(reach), 0.0).to(tl.float32)


@triton.jit
def _kept(seed, query_lane, key_lane, query_tile, key_tile, threshold):
    """A number for the query, new in each tile, times one for the key: one instruction a score, not a hash's ten."""
    sequence = scramble(seed, -1 - (tl.program_id(2) * 256 + tl.program_id(1)))
    tile = scramble(sequence, tl.cast(query_tile * 4096 + key_tile, tl.int32))
    query_bits = (scramble(seed, query_lane) ^ tile) * 0x61C88647
    return survives(query_bits * (scramble(seed, key_lane + TILE) | 1), threshold)


@_kernel
def _forward(
    query, key_value, output, log_sums,
    query_starts, query_lengths, key_starts, key_lengths, band, reach, causal, tokens, seeds, threshold, scale,
    HEADS: tl.constexpr, SIZE: tl.constexpr, DROPOUT: tl.constexpr,
):  # fmt: skip
    query_tile = tl.program_id(0)
    query_start, query_length = _span(query_starts, query_lengths)
    if query_tile * TILE >= query_length:
        return
    key_start, key_length = _span(key_starts, key_lengths)
    end = tl.where(causal != 0, query_tile + 1, tl.cdiv(key_length, TILE))
    lane, seed = tl.arange(0, TILE), tl.load(seeds)
    before, after = _outer_bias(band, reach, -1), _outer_bias(band, reach, 1)
    queries, real_query = _tile(query_start, query_length, query_tile, HEADS * SIZE, SIZE)
    query_block = tl.load(query + queries, real_query, 0.0)

    peak = tl.full([TILE], -float("inf"), tl.float32)
    total = tl.zeros([TILE], tl.float32)
    mixed = tl.zeros([TILE, SIZE], tl.float32)
    for careful in tl.static_range(2):
        count, start, gap_start, gap = _route(query_tile, 0, end, key_length, reach, careful)
        for turn in range(count):
            key_tile = _visit(turn, start, gap_start, gap)
            keys, real_key = _tile(key_start, key_length, key_tile, 2 * HEADS * SIZE, SIZE)
            key = _load(key_value + keys, real_key, careful)
            value = _load(key_value + HEADS * SIZE + keys, real_key, careful)
            scores = tl.dot(query_block, tl.trans(key))
            if careful:
                scores += _near_bias(band, reach, key_tile - query_tile, lane[:, None], lane[None, :])
                scores = tl.where(lane[None, :] + key_tile * TILE < key_length, scores, -float("inf"))
                shift = 0.0
            else:
                shift = tl.where(key_tile < query_tile, before, after)
            new_peak = tl.maximum(peak, tl.max(scores, 1) * LOG2_E + shift)
            fade = tl.exp2(peak - new_peak)
            weights = tl.exp2(scores * LOG2_E + (-new_peak + shift)[:, None])
            total = total * fade + tl.sum(weights, 1)
            if DROPOUT:
                kept = _kept(seed, lane[:, None], lane[None, :], query_tile, key_tile, threshold)
                weights = tl.where(kept, weights, 0.0)
            mixed = tl.dot(weights.to(value.dtype), value, mixed * fade[:, None])
            peak = new_peak

    # Decoding gives a finished report no keys, and so a total of 0.
    tl.store(output + queries, mixed * (scale / tl.maximum(total, 1e-30))[:, None], real_query)
    row = lane + query_tile * TILE
    tl.store(log_sums + tl.program_id(1) * tokens + query_start + row, peak + tl.log2(total), row < query_length)


@_kernel
def _backward_queries(
    query, key_value, d_output, log_sums, means, output, d_query, d_band,
    query_starts, query_lengths, key_starts, key_lengths, band, reach, causal, tokens, seeds, threshold, scale,
    HEADS: tl.constexpr, SIZE: tl.constexpr, DROPOUT: tl.constexpr,
):  # fmt: skip
    """Also sums the bias's gradient, and leaves each query's mean gradient in `means` for `_backward_keys`."""
    query_tile = tl.program_id(0)
    query_start, query_length = _span(query_starts, query_lengths)
    if query_tile * TILE >= query_length:
        return
    key_start, key_length = _span(key_starts, key_lengths)
    end = tl.where(causal != 0, query_tile + 1, tl.cdiv(key_length, TILE))
    lane, seed = tl.arange(0, TILE), tl.load(seeds)
    before, after = _outer_bias(band, reach, -1), _outer_bias(band, reach, 1)
    queries, real_query = _tile(query_start, query_length, query_tile, HEADS * SIZE, SIZE)
    query_block = tl.load(query + queries, real_query, 0.0)
    d_mixed = tl.load(d_output + queries, real_query, 0.0)
    mean = tl.sum(tl.load(output + queries, real_query, 0.0).to(tl.float32) * d_mixed, 1)
    row = lane + query_tile * TILE
    statistics = tl.program_id(1) * tokens + query_start + row
    tl.store(means + statistics, mean, row < query_length)
    log_sum = tl.load(log_sums + statistics, row < query_length, float("inf"))

    d_query_block = tl.zeros([TILE, SIZE], tl.float32)
    d_before = tl.zeros([TILE], tl.float32)
    d_after = tl.zeros([TILE], tl.float32)
    for careful in tl.static_range(2):
        count, start, gap_start, gap = _route(query_tile, 0, end, key_length, reach, careful)
        for turn in range(count):
            key_tile = _visit(turn, start, gap_start, gap)
            distance = tl.minimum(key_tile - query_tile, reach)
            keys, real_key = _tile(key_start, key_length, key_tile, 2 * HEADS * SIZE, SIZE)
            key = _load(key_value + keys, real_key, careful)
            value = _load(key_value + HEADS * SIZE + keys, real_key, careful)
            scores = tl.dot(query_block, tl.trans(key))
            d_weights = tl.dot(d_mixed, tl.trans(value))
            if careful:
                scores += _near_bias(band, reach, distance, lane[:, None], lane[None, :])
                scores = tl.where(lane[None, :] + key_tile * TILE < key_length, scores, -float("inf"))
                shift = 0.0
            else:
                shift = tl.where(key_tile < query_tile, before, after)
            weights = tl.exp2(scores * LOG2_E + (-log_sum + shift)[:, None])
            if DROPOUT:
                kept = _kept(seed, lane[:, None], lane[None, :], query_tile, key_tile, threshold)
                d_weights = tl.where(kept, d_weights, 0.0)
            d_scores = weights * (d_weights * scale - mean[:, None])
            d_query_block = tl.dot(d_scores.to(key.dtype), key, d_query_block)
            if careful:
                place = _band_tile(d_band, reach, distance, lane[:, None], lane[None, :])
                tl.atomic_add(place, d_scores, _has_band(reach), sem="relaxed")
            else:
                d_far = tl.sum(d_scores, 1)
                d_before += tl.where(key_tile < query_tile, d_far, 0.0)
                d_after += tl.where(key_tile < query_tile, 0.0, d_far)

    tl.store(d_query + queries, d_query_block, real_query)
    if reach > 0:
        # Every place of an outer tile is the same parameter, so its first row can take the whole gradient.
        tl.atomic_add(_band_tile(d_band, reach, -reach, 0, lane), d_before, sem="relaxed")
        tl.atomic_add(_band_tile(d_band, reach, reach, 0, lane), d_after, sem="relaxed")


@_kernel
def _backward_keys(
    query, key_value, d_output, log_sums, means, d_key_value,
    query_starts, query_lengths, key_starts, key_lengths, band, reach, causal, tokens, seeds, threshold, scale,
    HEADS: tl.constexpr, SIZE: tl.constexpr, DROPOUT: tl.constexpr,
):  # fmt: skip
    """Scores are transposed here: a row is a key."""
    key_tile = tl.program_id(0)
    key_start, key_length = _span(key_starts, key_lengths)
    if key_tile * TILE >= key_length:
        return
    query_start, query_length = _span(query_starts, query_lengths)
    first, end = tl.where(causal != 0, key_tile, 0), tl.cdiv(query_length, TILE)
    lane, seed = tl.arange(0, TILE), tl.load(seeds)
    before, after = _outer_bias(band, reach, -1), _outer_bias(band, reach, 1)
    keys, real_key = _tile(key_start, key_length, key_tile, 2 * HEADS * SIZE, SIZE)
    key = tl.load(key_value + keys, real_key, 0.0)
    value = tl.load(key_value + HEADS * SIZE + keys, real_key, 0.0)

    d_key = tl.zeros([TILE, SIZE], tl.float32)
    d_value = tl.zeros([TILE, SIZE], tl.float32)
    for careful in tl.static_range(2):
        count, start, gap_start, gap = _route(key_tile, first, end, query_length, reach, careful)
        for turn in range(count):
            query_tile = _visit(turn, start, gap_start, gap)
            queries, real_query = _tile(query_start, query_length, query_tile, HEADS * SIZE, SIZE)
            query_block = _load(query + queries, real_query, careful)
            d_mixed = _load(d_output + queries, real_query, careful)
            row = lane + query_tile * TILE
            statistics = tl.program_id(1) * tokens + query_start + row
            log_sum = tl.load(log_sums + statistics, row < query_length, float("inf"))
            mean = tl.load(means + statistics, row < query_length, 0.0)
            scores = tl.dot(key, tl.trans(query_block))
            d_weights = tl.dot(value, tl.trans(d_mixed))
            if careful:
                scores += _near_bias(band, reach, key_tile - query_tile, lane[None, :], lane[:, None])
            else:
                log_sum -= tl.where(key_tile < query_tile, before, after)
            weights = tl.exp2(scores * LOG2_E - log_sum[None, :])
            kept_weights = weights
            if DROPOUT:
                kept = _kept(seed, lane[None, :], lane[:, None], query_tile, key_tile, threshold)
                kept_weights = tl.where(kept, weights, 0.0)
            d_value = tl.dot(kept_weights.to(value.dtype), d_mixed, d_value)
            d_scores = kept_weights * d_weights * scale - weights * mean[None, :]
            d_key = tl.dot(d_scores.to(key.dtype), query_block, d_key)

    tl.store(d_key_value + keys, d_key, real_key)
    tl.store(d_key_value + HEADS * SIZE + keys, d_value * scale, real_key)
