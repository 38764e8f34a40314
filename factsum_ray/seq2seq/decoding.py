"""Writing token by token. A report's hypotheses share its keys and values, and no cache is ever reordered."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from factsum_ray.config import Operations
from factsum_ray.hardware import free_memory, gpu_kernels, release_freed_memory, reuse_freed_memory
from factsum_ray.seq2seq import stock
from factsum_ray.seq2seq.checks import check_decoding
from factsum_ray.seq2seq.graphs import recorder_for
from factsum_ray.seq2seq.packing import PADDING_GRAIN, Spans, group_by_length, pack, round_up, send
from factsum_ray.seq2seq.paths import pick_path
from factsum_ray.seq2seq.search import Search, SearchPlan, take_rows
from factsum_ray.seq2seq.t5 import T5

CPU_BATCH_BYTES = 2 << 30  # larger batches are no faster there
ENCODER_TOKENS = {"cpu": 1024, "cuda": 65536}  # in one pass: what stays in a CPU's cache, and what fills a GPU
PADDED_ENCODER_TOKENS = 16384  # fewer, since each has a bias for every key
STEPS_BETWEEN_CHECKS = 8  # on a GPU, where asking which reports have finished waits for all queued work

# Given a step's logits and its position, returns the logits that the search goes by.
Steer = Callable[[Tensor, Tensor], Tensor]


class Decoder:
    """`path` records which operations run. On a GPU, building a decoder checks the fused ones."""

    def __init__(self, model: Any, dtype: torch.dtype, operations: Operations = "auto") -> None:
        reuse_freed_memory()
        self.model, self.dtype = model, dtype
        check = partial(check_decoding, model, dtype, partial(decode_steered, model))
        ops, self.path = pick_path(model, dtype, operations, check)
        with torch.no_grad():
            self.t5 = T5(model, dtype, ops) if ops else None

    @torch.no_grad()
    @gpu_kernels()
    def generate(self, sources: Sequence[np.ndarray], plan: SearchPlan) -> list[list[list[int]]]:
        """For each source its best beam and then its samples, as tokens without the start and the end."""
        if self.t5 is None:
            return stock.generate(self.model, self.dtype, sources, plan)
        end = self.model.config.eos_token_id
        written: dict[int, list[list[int]]] = {}
        for batch in self._batches(self.t5, sources, plan):
            results = _Batch(self.t5, [sources[index] for index in batch], plan).run()
            for index, hypotheses in zip(batch, results.tolist(), strict=True):
                written[index] = [tokens[: tokens.index(end)] if end in tokens else tokens for tokens in hypotheses]
        release_freed_memory()
        return [written[index] for index in range(len(sources))]

    def _batches(self, t5: T5, sources: Sequence[np.ndarray], plan: SearchPlan) -> list[np.ndarray]:
        config, device = t5.config, self.model.device
        token_bytes = 2 * config.num_decoder_layers * config.num_heads * config.d_kv * self.dtype.itemsize
        # The padded operations gather a copy of one layer's history at a time.
        history_bytes = token_bytes + (token_bytes // config.num_decoder_layers if t5.ops.PADDED else 0)
        hypothesis_bytes = plan.max_tokens * history_bytes + 24 * len(t5.vocabulary)
        sizes = np.array([len(source) * token_bytes + plan.width * hypothesis_bytes for source in sources], np.int64)
        room = int(0.7 * free_memory(device)) if device.type == "cuda" else CPU_BATCH_BYTES
        if t5.ops.PADDED:
            return group_by_length(sizes, room, padded=True)
        # Batches of equal size, since a small last one would take nearly as long as a full one.
        even = sizes.sum() / max(1, -(-sizes.sum() // room)) + sizes.max(initial=0)
        return group_by_length(sizes, min(room, int(even)))


@torch.no_grad()
@gpu_kernels()
def decode_steered(
    model: Any, dtype: torch.dtype, operations: Operations, sources: list[np.ndarray], plan: SearchPlan, steer: Steer
) -> Tensor:
    """The tokens of one batch whose logits pass through `steer`. The sources come longest first."""
    t5 = Decoder(model, dtype, operations).t5
    assert t5
    return _Batch(t5, sources, plan, steer).run()


class _Batch:
    def __init__(self, t5: T5, sources: list[np.ndarray], plan: SearchPlan, steer: Steer | None = None) -> None:
        config, self.device = t5.config, t5.vocabulary.device
        self.t5, self.plan, self.steer = t5, plan, steer
        self.memory, self.keys = self._encode(sources)
        self.bias = t5.decoder.bias.line(1 - plan.max_tokens, plan.max_tokens).contiguous()
        draws = torch.from_numpy(np.stack([plan.draws(source) for source in sources])).to(self.device)
        self.search = Search(plan, draws, config.decoder_start_token_id, config.eos_token_id)
        # Each step writes its keys and values to fresh slots; `history` lists the slots of each hypothesis.
        self.slots_a_step = len(sources) * plan.width
        shape = (self.slots_a_step * plan.max_tokens, 2, config.num_heads, config.d_kv)
        self.slots = [t5.vocabulary.new_empty(shape) for _ in t5.decoder.layers]
        self.history = torch.zeros(len(sources), plan.width, plan.max_tokens, dtype=torch.long, device=self.device)

    def run(self) -> Tensor:
        results = self.search.results()
        places = torch.arange(len(results), device=self.device)
        recorder = recorder_for(self.device) if self.t5.ops.CAPTURABLE else None
        replay: Callable[[], None] | None = None
        for number in range(self.plan.max_tokens):
            step = partial(self._step, self.plan.max_tokens if self.t5.ops.CAPTURABLE else number + 1)
            if recorder is None:
                step()
            elif number == 0:
                recorder.rehearse(step)
            else:
                replay = replay or recorder.record(step)
                replay()
            if self.device.type != "cpu" and (number + 1) % STEPS_BETWEEN_CHECKS:
                continue
            unfinished = (~self.search.finished()).nonzero()[:, 0]
            if not len(unfinished):
                break
            # A smaller batch needs a new graph, which pays only once it is much smaller.
            if len(unfinished) < len(places) * (0.4 if recorder else 1):
                results[places] = self.search.results()
                places, replay = places[unfinished], None
                self._keep(unfinished)
        results[places] = self.search.results()
        return results

    def _encode(self, sources: list[np.ndarray]) -> tuple[list[Tensor], Spans]:
        lengths = np.array([len(source) for source in sources])
        # The sources come longest first, so grouping keeps their order.
        if self.t5.ops.PADDED:
            padded_length = round_up(int(lengths.max()), PADDING_GRAIN)
            groups = group_by_length(np.full_like(lengths, padded_length), PADDED_ENCODER_TOKENS)
        else:
            padded_length, groups = None, group_by_length(lengths, ENCODER_TOKENS[self.device.type])
        packs = (pack([sources[i] for i in group], self.device, padded_length) for group in groups)
        encoded = torch.cat([self.t5.encode(packed) for packed in packs])
        keys = Spans.of(send(lengths, self.device), padded_length or int(lengths.max()))
        memory = (self.t5.key_values(layer.attentions[1], encoded) for layer in self.t5.decoder.layers)
        return [self.t5.ops.store_source(key_value, keys) for key_value in memory], keys

    def _keep(self, reports: Tensor) -> None:
        self.search.keep(reports)
        self.history = self.history[reports]
        self.keys = Spans(self.keys.starts[reports], self.keys.lengths[reports], self.keys.longest)
        if self.t5.ops.PADDED:
            for number in range(len(self.memory)):  # a layer at a time, so that only one is in memory twice
                self.memory[number] = self.memory[number][reports]

    def _step(self, history_length: int) -> None:
        t5, search, width = self.t5, self.search, self.plan.width
        history = self.history.flatten(0, 1)
        fresh = search.position * self.slots_a_step + torch.arange(len(history), device=self.device)
        history.index_copy_(1, search.position, fresh[:, None])
        queries = Spans.of(torch.full_like(self.keys.lengths, width), width)
        keys = self.keys._replace(lengths=self.keys.lengths.masked_fill(search.finished(), 0))

        def read_self(number: int, query: Tensor, normed: Tensor) -> Tensor:
            slots = self.slots[number]
            slots.index_copy_(0, fresh, t5.key_values(t5.decoder.layers[number].attentions[0], normed))
            return t5.ops.attend_history(query, slots, history[:, :history_length], search.position, self.bias)

        def read_source(number: int, query: Tensor, _: Tensor) -> Tensor:
            return t5.ops.attend_source(query, self.memory[number], queries, keys)

        logits = t5.logits(t5.decode(search.latest(), read_self, read_source))
        parents = search.advance(self.steer(logits, search.position) if self.steer else logits)
        beams = self.history[:, : self.plan.beams]
        beams.copy_(take_rows(beams, parents))
