"""The loss of some rows and its gradient, in as many passes as the device's memory asks for."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from factsum_ray.config import Operations
from factsum_ray.hardware import free_memory, gpu_kernels
from factsum_ray.seq2seq import stock
from factsum_ray.seq2seq.checks import check_training
from factsum_ray.seq2seq.graphs import Recorder, recorder_for
from factsum_ray.seq2seq.memory import fit_token_budget, pass_bytes, token_bytes
from factsum_ray.seq2seq.packing import IGNORED, PADDING_GRAIN, Packed, Spans, group_by_length, pad, round_up, send
from factsum_ray.seq2seq.paths import pick_path
from factsum_ray.seq2seq.t5 import T5

Pair = tuple[np.ndarray, np.ndarray]  # a source's tokens and its target's

CPU_TOKEN_BUDGET = 4096
# A CUDA graph has fixed shapes, so sizes are rounded up to these. Coarser means fewer graphs but more filler.
SOURCE_GRAIN, TARGET_GRAIN, ROW_GRAIN = 1024, 512, 32


class Shape(NamedTuple):
    source_tokens: int
    target_tokens: int
    rows: int
    longest_source: int
    longest_target: int


class Objective:
    """Adds gradients of the *summed* loss to the parameters, and that loss to `total`.

    `path` records which operations run. On a GPU, building an objective checks the fused ones with a few backward
    passes, which leave weights, gradients and random numbers as they were.
    """

    def __init__(
        self, model: Any, dtype: torch.dtype, dropout: float, longest: int, token_budget: int | None = None,
        operations: Operations = "auto",
    ) -> None:  # fmt: skip
        self.model, self.dtype, self.dropout = model, dtype, dropout
        check = partial(check_training, model, dtype, dropout, Objective)
        self.ops, self.path = pick_path(model, dtype, operations, check)
        self.fixed_shapes = bool(self.ops and self.ops.CAPTURABLE)
        self.padded = bool(self.ops and self.ops.PADDED)
        self.recorder = recorder_for(model.device) if self.fixed_shapes else None
        self.graphs: dict[Shape, tuple[Tensor, Callable[[], None]]] = {}
        self.token_budget = token_budget or self._fit_budget(longest)
        self.total = torch.zeros((), device=model.device)

    @gpu_kernels()
    def accumulate(self, pairs: Sequence[Pair]) -> None:
        for group in self._passes(pairs):
            if self.recorder:
                self._replay(self.recorder, *self._lay_out(group))
            else:
                self._backward(self._loss(group, training=True))

    @torch.no_grad()
    @gpu_kernels()
    def evaluate(self, pairs: Sequence[Pair]) -> Tensor:
        """The summed loss without dropout."""
        return sum((self._loss(group, training=False) for group in self._passes(pairs)), torch.zeros_like(self.total))

    def _passes(self, pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
        sources, targets = (np.array([len(pair[side]) for pair in pairs], int) for side in (0, 1))
        lengths = sources + (targets.max(initial=0) if self.padded else targets)
        for group in group_by_length(lengths, self.token_budget, padded=self.padded or self.ops is None):
            yield [pairs[index] for index in group]

    def _loss(self, pairs: list[Pair], training: bool) -> Tensor:
        if self.ops is None:
            sources, targets = zip(*pairs, strict=True)
            return stock.summed_loss(self.model.train(training), self.dtype, sources, targets)
        shape, values = self._lay_out(pairs)
        return self._t5_loss(shape, values, self.dropout if training else 0.0)

    def _backward(self, loss: Tensor) -> None:
        loss.backward()
        self.total += loss.detach()

    def _lay_out(self, pairs: list[Pair]) -> tuple[Shape, Tensor]:
        """All that a pass needs in one tensor: sources, decoder inputs, labels, then the two lists of lengths."""
        sources, labels = map(list, zip(*pairs, strict=True))
        rows, grains = len(pairs), (PADDING_GRAIN, PADDING_GRAIN) if self.padded else (1, 1)
        if self.fixed_shapes:
            # A filler pair, whose labels are ignored, rounds the numbers of tokens up.
            grains = (SOURCE_GRAIN, TARGET_GRAIN)
            sources.append(np.zeros(SOURCE_GRAIN - sum(map(len, sources)) % SOURCE_GRAIN, np.int32))
            labels.append(np.full(TARGET_GRAIN - sum(map(len, labels)) % TARGET_GRAIN, IGNORED))
            rows = round_up(rows + 1, ROW_GRAIN)
        lengths = np.zeros((2, rows), np.int64)
        lengths[:, : len(sources)] = [list(map(len, sources)), list(map(len, labels))]
        longest = [round_up(int(side.max()), grain) for side, grain in zip(lengths, grains, strict=True)]
        if self.padded:
            sources, labels = pad(sources, longest[0]), pad(labels, longest[1], IGNORED)
        start = [self.model.config.decoder_start_token_id]
        inputs = [np.concatenate([start, target[:-1].clip(0)]) for target in labels]
        shape = Shape(sum(map(len, sources)), sum(map(len, labels)), rows, *longest)
        return shape, send(np.concatenate([*sources, *inputs, *labels, *lengths]), self.model.device)

    def _t5_loss(self, shape: Shape, values: Tensor, dropout: float) -> Tensor:
        sizes = [shape.source_tokens, shape.target_tokens, shape.target_tokens, shape.rows, shape.rows]
        sources, inputs, labels, source_lengths, target_lengths = values.split(sizes)
        source = Packed(sources, Spans.of(source_lengths, shape.longest_source))
        target = Packed(inputs, Spans.of(target_lengths, shape.longest_target))
        assert self.ops
        return T5(self.model, self.dtype, self.ops, dropout).loss(source, target, labels)

    def _replay(self, recorder: Recorder, shape: Shape, values: Tensor) -> None:
        if shape not in self.graphs:
            if not self.graphs:
                self._reserve(recorder, shape, values)
            self.graphs[shape] = (
                values,
                recorder.record(lambda: self._backward(self._t5_loss(shape, values, self.dropout))),
            )
        recorded_values, replay = self.graphs[shape]
        recorded_values.copy_(values)
        replay()

    def _reserve(self, recorder: Recorder, shape: Shape, values: Tensor) -> None:
        """Readies the kernels with a pass that adds nothing to the gradients."""
        recorder.rehearse(lambda: (0 * self._t5_loss(shape, values, self.dropout)).backward())
        # One large block, which every graph then carves up: blocks cut to one graph's shapes would not fit the next's.
        tokens = min(self.token_budget, int(1.3 * (shape.source_tokens + shape.target_tokens)))
        wanted = tokens * token_bytes(self.model, self.dtype, 0) + pass_bytes(self.model, self.dtype)
        size = min(wanted, int(0.6 * free_memory(self.model.device)))
        recorder.record(lambda: torch.empty(size, dtype=torch.uint8, device=self.model.device)[:1].zero_())

    def _fit_budget(self, longest: int) -> int:
        if self.model.device.type != "cuda":
            return CPU_TOKEN_BUDGET
        return fit_token_budget(self.model, self.dtype, free_memory(self.model.device), longest, self.fixed_shapes)
