"""Kernels that work within a token's row: residual + dropout + RMS norm, and activation + dropout."""

# Triton's compiler gives annotations a meaning of its own, so kernels have only those that it needs.
# mypy: allow-untyped-defs

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from factsum_ray.seq2seq.ops.triton_dropout import Noise, drop

ROWS_A_PROGRAM = 8  # in the norm's backward pass, which sums the weight's gradient over them
VALUES_A_PROGRAM = 2048


def add_norm(stream: Tensor, update: Tensor, weight: Tensor, epsilon: float, rate: float) -> tuple[Tensor, Tensor]:
    return _AddNorm.apply(stream, update, weight, epsilon, Noise.draw(rate, stream.device))


def activate(hidden: Tensor, gated: bool, rate: float) -> Tensor:
    return _Activate.apply(hidden, gated, Noise.draw(rate, hidden.device))


class _AddNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, stream: Tensor, update: Tensor, weight: Tensor, epsilon: float, noise: Noise) -> Any:
        rows, width = stream.shape
        summed, normed = torch.empty_like(stream), torch.empty_like(update)
        ctx.constants = (*noise, epsilon, width, triton.next_power_of_2(width))
        _add_norm[(rows,)](stream, update, weight, summed, normed, *ctx.constants)
        ctx.save_for_backward(summed, weight)
        return summed, normed

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        d_summed, d_normed = (gradient.contiguous() for gradient in gradients)
        summed, weight = ctx.saved_tensors
        programs = triton.cdiv(len(summed), ROWS_A_PROGRAM)
        d_stream, d_update = torch.empty_like(summed), torch.empty_like(d_normed)
        d_weight = summed.new_empty(programs, len(weight))
        _add_norm_backward[(programs,)](
            summed,
            weight,
            d_summed,
            d_normed,
            d_stream,
            d_update,
            d_weight,
            len(summed),
            *ctx.constants,
            ROWS_A_PROGRAM,
        )
        return d_stream, d_update, d_weight.sum(0), None, None


@triton.jit(do_not_specialize=["threshold"])
def _add_norm(
    stream, update, weight, summed, normed, seed, threshold, scale, epsilon, WIDTH: tl.constexpr, BLOCK: tl.constexpr
):
    column = tl.arange(0, BLOCK)
    inside = column < WIDTH
    place = tl.program_id(0).to(tl.int64) * WIDTH + column
    change = drop(tl.load(update + place, inside, 0.0).to(tl.float32), place, seed, threshold, scale)
    total = tl.load(stream + place, inside, 0.0) + change
    tl.store(summed + place, total, inside)
    unit = total * tl.rsqrt(tl.sum(total * total) / WIDTH + epsilon)
    tl.store(normed + place, unit * tl.load(weight + column, inside, 0.0), inside)


@triton.jit(do_not_specialize=["rows", "threshold"])
def _add_norm_backward(
    summed, weight, d_summed, d_normed, d_stream, d_update, d_weight, rows, seed, threshold, scale, epsilon,
    WIDTH: tl.constexpr, BLOCK: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    column = tl.arange(0, BLOCK)
    inside = column < WIDTH
    gain = tl.load(weight + column, inside, 0.0)
    d_gain = tl.zeros([BLOCK], tl.float32)
    first = tl.program_id(0) * ROWS
    for row in range(first, tl.minimum(first + ROWS, rows)):
        place = tl.cast(row, tl.int64) * WIDTH + column
        total = tl.load(summed + place, inside, 0.0)
        d_output = tl.load(d_normed + place, inside, 0.0).to(tl.float32)
        d_total = tl.load(d_summed + place, inside, 0.0)
        inverse_size = tl.rsqrt(tl.sum(total * total) / WIDTH + epsilon)
        unit = total * inverse_size
        d_gain += d_output * unit
        d_unit = d_output * gain
        d_total += inverse_size * (d_unit - unit * (tl.sum(d_unit * unit) / WIDTH))
        tl.store(d_stream + place, d_total, inside)
        tl.store(d_update + place, drop(d_total, place, seed, threshold, scale), inside)
    tl.store(d_weight + tl.program_id(0) * WIDTH + column, d_gain, inside)


class _Activate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, gated: bool, noise: Noise) -> Tensor:
        width = hidden.shape[1] // (2 if gated else 1)
        output = hidden.new_empty(len(hidden), width)
        block = min(VALUES_A_PROGRAM, max(width & -width, 256))
        ctx.grid = (len(hidden), triton.cdiv(width, block))
        ctx.constants = (*noise, width, block, gated)
        _activate[ctx.grid](hidden, output, *ctx.constants)
        # ReLU's output shows where it was open, and the next layer keeps it anyway.
        ctx.save_for_backward(hidden if gated else output)
        return output

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        (hidden,) = ctx.saved_tensors
        d_hidden = torch.empty_like(hidden)
        _activate_backward[ctx.grid](hidden, gradients[0].contiguous(), d_hidden, *ctx.constants)
        return d_hidden, None, None


@triton.jit
def _gelu_opening(gate):
    """GELU's tanh approximation is `gate` times this."""
    return tl.sigmoid(1.5957691216 * (gate + 0.044715 * gate * gate * gate))


@triton.jit(do_not_specialize=["threshold"])
def _activate(hidden, output, seed, threshold, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr, GATED: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * WIDTH
    column = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = column < WIDTH
    if GATED:
        gate = tl.load(hidden + 2 * row + column, inside).to(tl.float32)
        values = gate * _gelu_opening(gate) * tl.load(hidden + 2 * row + WIDTH + column, inside)
    else:
        values = tl.maximum(tl.load(hidden + row + column, inside).to(tl.float32), 0.0)
    tl.store(output + row + column, drop(values, row + column, seed, threshold, scale), inside)


@triton.jit(do_not_specialize=["threshold"])
def _activate_backward(
    hidden, d_output, d_hidden, seed, threshold, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr, GATED: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64) * WIDTH
    column = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = column < WIDTH
    d_values = drop(tl.load(d_output + row + column, inside).to(tl.float32), row + column, seed, threshold, scale)
    if GATED:
        gate = tl.load(hidden + 2 * row + column, inside).to(tl.float32)
        linear = tl.load(hidden + 2 * row + WIDTH + column, inside)
        opening = _gelu_opening(gate)
        slope = opening + gate * opening * (1 - opening) * 1.5957691216 * (1 + 3 * 0.044715 * gate * gate)
        tl.store(d_hidden + 2 * row + column, d_values * linear * slope, inside)
        tl.store(d_hidden + 2 * row + WIDTH + column, d_values * gate * opening, inside)
    else:
        tl.store(d_hidden + row + column, tl.where(tl.load(hidden + row + column, inside) > 0, d_values, 0.0), inside)
