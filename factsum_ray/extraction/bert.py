"""A forward pass for BERT, XLM-RoBERTa and MPNet over sentences packed end to end, for inference only.

Every matrix product has the same number of rows, and attention sees sentences of one length at a time. So no sentence
is padded, kernels are planned once, and a sentence's vector does not depend on what shares its batch.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import sdpa_kernel

from factsum_ray.hardware import ATTENTION_KERNELS, one_core_each

CPU_BATCH_TOKENS = 1024  # activations stay in cache
GPU_BATCH_TOKENS = 32768
BF16_LANES = 32
MPNET_BUCKETS, MPNET_MAX_DISTANCE = 32, 128

# The names of a layer's query, key, value, attention output and attention norm.
_BERT_NAMES = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
ARCHITECTURES = {
    "bert": _BERT_NAMES,
    "xlm-roberta": _BERT_NAMES,
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}


class Run(NamedTuple):
    """Neighbouring sentences of one length."""

    start: int
    sentences: int
    length: int

    def view(self, tokens: Tensor) -> Tensor:
        return tokens[self.start : self.start + self.sentences * self.length].view(self.sentences, self.length, -1)


class Linear:
    """On a CPU, oneDNN takes weights laid out once for its kernel and applies GELU in the same pass."""

    def __init__(self, weight: Tensor, bias: Tensor, rows: int, gelu: bool) -> None:
        self.bias, self.gelu = bias, gelu
        self.prepacked = weight.is_cpu and _has_onednn_kernel(weight.dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, rows) if self.prepacked else weight

    def __call__(self, hidden: Tensor) -> Tensor:
        if self.prepacked:
            activation, approximation = ("gelu", "none") if self.gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(hidden, self.weight, self.bias, activation, [], approximation)
        output = functional.linear(hidden, self.weight, self.bias)
        return functional.gelu(output) if self.gelu else output


class Layer(NamedTuple):
    query_key_value: Linear
    attention_output: Linear
    attention_norm: list[Tensor]
    widen: Linear
    narrow: Linear
    output_norm: list[Tensor]


class PackedBert:
    def __init__(
        self, file: Path, config: dict[str, Any], max_tokens: int | None, device: torch.device, dtype: torch.dtype
    ) -> None:
        weights = {
            name.split(".", 1)[1] if _has_prefix(name) else name: value for name, value in load_file(file).items()
        }
        self.device, self.dtype = device, dtype
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        on_cpu_in_bf16 = device.type == "cpu" and dtype == torch.bfloat16
        self.attention = _short_attention if on_cpu_in_bf16 else functional.scaled_dot_product_attention

        first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        positions = weights["embeddings.position_embeddings.weight"][first_position:]
        if (token_types := weights.get("embeddings.token_type_embeddings.weight")) is not None:
            positions = positions + token_types[0]
        self.positions = positions.to(device)
        self.words = weights["embeddings.word_embeddings.weight"].to(device)
        self.max_tokens = min(max_tokens or len(positions), len(positions))
        self.batch_tokens = max(self.max_tokens, CPU_BATCH_TOKENS if device.type == "cpu" else GPU_BATCH_TOKENS)

        self.attention_bias = None
        if (buckets := weights.get("encoder.relative_attention_bias.weight")) is not None:
            offsets = torch.arange(self.max_tokens) - torch.arange(self.max_tokens)[:, None]
            bias = buckets[distance_buckets(offsets, MPNET_BUCKETS, MPNET_MAX_DISTANCE)].permute(2, 0, 1)
            self.attention_bias = bias.to(device, dtype)[None]

        self.embedding_norm = self._parameters(weights, "embeddings.LayerNorm")
        self.layers = [
            self._layer(weights, f"encoder.layer.{index}", ARCHITECTURES[config["model_type"]])
            for index in range(config["num_hidden_layers"])
        ]

    def __call__(self, ids: np.ndarray, positions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each sentence's mean token vector. It is fastest when the sentences are sorted by length."""
        # One upload and one download: between them the GPU never waits for Python. Spare rows fill the last batch.
        tokens = torch.from_numpy(np.pad([ids, positions], [(0, 0), (0, self.batch_tokens)])).to(self.device)
        batches = [
            partial(self._forward, tokens[:, start : start + self.batch_tokens], runs)
            for start, runs in _plan_batches(lengths, self.batch_tokens)
        ]
        with sdpa_kernel(ATTENTION_KERNELS):
            means = one_core_each(batches) if tokens.is_cpu else [forward() for forward in batches]
        return torch.cat(means).cpu().numpy()

    @torch.inference_mode()
    def _forward(self, tokens: Tensor, runs: list[Run]) -> Tensor:
        embedded = functional.embedding(tokens[0], self.words) + functional.embedding(tokens[1], self.positions)
        hidden = self._norm(embedded.to(self.dtype), self.embedding_norm)
        context = torch.zeros_like(hidden)
        for layer in self.layers:
            self._attend(layer.query_key_value(hidden), runs, context)
            hidden = self._norm(layer.attention_output(context).add_(hidden), layer.attention_norm)
            hidden = self._norm(layer.narrow(layer.widen(hidden)).add_(hidden), layer.output_norm)
        # In float64 the order of the additions, which may follow the run's size, does not show.
        return torch.cat([run.view(hidden).mean(dim=1, dtype=torch.float64) for run in runs]).float()

    def _attend(self, projected: Tensor, runs: list[Run], context: Tensor) -> None:
        for run in runs:
            query, key, value = run.view(projected).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
            bias = self.attention_bias
            bias = bias if bias is None else bias[..., : run.length, : run.length].contiguous()
            attended = self.attention(query, key, value, bias)
            run.view(context).unflatten(2, (self.heads, -1)).copy_(attended.transpose(1, 2))

    def _norm(self, hidden: Tensor, parameters: list[Tensor]) -> Tensor:
        return functional.layer_norm(hidden, hidden.shape[1:], parameters[0], parameters[1], self.epsilon)

    def _parameters(self, weights: dict[str, Tensor], *names: str) -> list[Tensor]:
        """The weight and the bias of these modules, stacked."""
        stacked = (torch.cat([weights[f"{name}.{kind}"] for name in names]) for kind in ("weight", "bias"))
        return [tensor.to(self.device, self.dtype) for tensor in stacked]

    def _layer(self, weights: dict[str, Tensor], prefix: str, attention_names: tuple[str, ...]) -> Layer:
        def linear(*names: str, gelu: bool = False) -> Linear:
            weight, bias = self._parameters(weights, *names)
            return Linear(weight, bias, self.batch_tokens, gelu)

        *projections, output, norm = (f"{prefix}.attention.{name}" for name in attention_names)
        return Layer(
            linear(*projections),
            linear(output),
            self._parameters(weights, norm),
            linear(f"{prefix}.intermediate.dense", gelu=True),
            linear(f"{prefix}.output.dense"),
            self._parameters(weights, f"{prefix}.output.LayerNorm"),
        )


def _short_attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """At a sentence's length this beats torch's fused CPU kernel, once softmax has whole registers to work on."""
    length = key.shape[2]
    key, value = (functional.pad(part, (0, 0, 0, -length % BF16_LANES)).contiguous() for part in (key, value))
    scores = (query.contiguous() @ key.mT).mul_(query.shape[3] ** -0.5)
    scores[..., length:] = -torch.inf
    if bias is not None:
        scores[..., :length] += bias
    return scores.softmax(dim=3) @ value


def _plan_batches(lengths: np.ndarray, capacity: int) -> Iterator[tuple[int, list[Run]]]:
    """Each batch's first token, and its runs."""
    starts = np.append(0, lengths.cumsum())
    first = 0
    while first < len(lengths):
        last = int(np.searchsorted(starts, starts[first] + capacity, side="right")) - 1
        changes = first + np.flatnonzero(np.diff(lengths[first:last], prepend=0))
        runs = np.column_stack([starts[changes] - starts[first], np.diff(changes, append=last), lengths[changes]])
        yield int(starts[first]), [Run(*run) for run in runs.tolist()]
        first = last


def distance_buckets(offsets: Tensor, buckets: int, max_distance: int, causal: bool = False) -> Tensor:
    """The row of MPNet's or T5's table of biases for each key that lies `offsets` places after its query.

    Unless attention is `causal`, each direction has half of the buckets. Half of a direction's hold one distance each,
    and the rest grow logarithmically up to `max_distance`.
    """
    distance, count = ((-offsets).clamp(min=0), buckets) if causal else (offsets.abs(), buckets // 2)
    exact = count // 2
    far = (
        exact + (torch.log(distance.clamp(min=exact) / exact) / math.log(max_distance / exact) * (count - exact)).long()
    )
    bucket = torch.where(distance < exact, distance, far.clamp(max=count - 1))
    return bucket if causal else bucket + count * (offsets > 0)


def _has_prefix(name: str) -> bool:
    return name.startswith(("bert.", "roberta.", "mpnet."))


def _has_onednn_kernel(dtype: torch.dtype) -> bool:
    """Whether `Linear` can use oneDNN. These operations are private to torch: if one is gone, plain torch runs."""
    names = ("_reorder_linear_weight", "_linear_pointwise", "_is_mkldnn_bf16_supported")
    is_there = torch.backends.mkldnn.is_available() and all(hasattr(torch.ops.mkldnn, name) for name in names)
    return is_there and (dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
