"""Self-attention for one decoding step, reading each hypothesis's keys and values from wherever they were written."""

# Triton's compiler gives annotations a meaning of its own, so kernels have only those that it needs.
# mypy: allow-untyped-defs

import torch
import triton
import triton.language as tl
from torch import Tensor

STEPS_A_LOAD = 16


def attend_history(query: Tensor, slots: Tensor, history: Tensor, position: Tensor, bias: Tensor) -> Tensor:
    rows, heads, size = query.shape
    output = torch.empty_like(query)
    _attend_history[(rows * heads,)](
        query, slots, history, position, bias, output, history.shape[1], heads, size, STEPS_A_LOAD, num_warps=1
    )
    return output


@triton.jit(do_not_specialize=["steps"])
def _attend_history(
    query, slots, history, position, bias, output, steps, HEADS: tl.constexpr, SIZE: tl.constexpr, BLOCK: tl.constexpr
):
    row, head = tl.program_id(0) // HEADS, tl.program_id(0) % HEADS
    feature = tl.arange(0, SIZE)
    length = tl.load(position).to(tl.int32) + 1
    head_query = tl.load(query + tl.program_id(0) * SIZE + feature).to(tl.float32)
    peak = tl.full([], -float("inf"), tl.float32)
    weights = tl.zeros([BLOCK], tl.float32)
    mixed = tl.zeros([BLOCK, SIZE], tl.float32)
    for first in range(0, length, BLOCK):
        step = first + tl.arange(0, BLOCK)
        inside = step < length
        slot = tl.load(history + row * steps + step, inside, 0)
        keys = slots + (slot[:, None] * 2 * HEADS + head) * SIZE + feature[None, :]
        key = tl.load(keys, inside[:, None], 0.0)
        value = tl.load(keys + HEADS * SIZE, inside[:, None], 0.0)
        scores = tl.sum(key * head_query[None, :], 1)
        scores += tl.load(bias + (head + 1) * steps - length + step, inside, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores))
        fade, weight = tl.exp(peak - new_peak), tl.exp(scores - new_peak)
        weights = weights * fade + weight
        mixed = mixed * fade + weight[:, None] * value
        peak = new_peak
    tl.store(output + tl.program_id(0) * SIZE + feature, tl.sum(mixed, 0) / tl.sum(weights))
