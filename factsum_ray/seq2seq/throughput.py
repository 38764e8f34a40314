"""How fast training goes, and how close that is to the device's peak."""

import re
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn

# The encoder, and the decoder's keys and values of the encoder's output, work on source tokens.
READS_SOURCE = re.compile(r"(^|\.)encoder\.|(EncDecAttention|encoder_attn)\.[kv]")


class Throughput:
    def __init__(self, model: Any, dtype: torch.dtype, workers: int) -> None:
        self.started = time.perf_counter()
        self.weights = np.zeros(2)  # how many weights multiply each source token, and each target token
        for name, layer in model.named_modules():
            if isinstance(layer, nn.Linear):
                self.weights[0 if READS_SOURCE.search(name) else 1] += layer.weight.numel()
        self.attention_width = model.config.num_hidden_layers * model.config.hidden_size
        self.peak = workers * _matrix_rate(model.device, dtype)
        self.examples = self.tokens = self.operations = 0.0

    def count(self, pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        lengths = np.array([[len(source), len(target)] for source, target in pairs], float)
        source, target = lengths.T
        scores = (source**2 + source * target + target**2 / 2).sum()
        self.examples += len(pairs)
        self.tokens += lengths.sum()
        self.operations += 6 * (lengths @ self.weights).sum() + 12 * self.attention_width * scores

    def rates(self) -> dict[str, float]:
        """Mean speeds since the start, warm-up and validation included.

        Utilisation is our operations a second, as a share of those that a large matrix product reaches.
        """
        seconds = time.perf_counter() - self.started
        return {
            "examples_per_second": self.examples / seconds,
            "tokens_per_second": float(self.tokens / seconds),
            "utilisation": float(self.operations / seconds / self.peak),
        }


@cache
def _matrix_rate(device: torch.device, dtype: torch.dtype) -> float:
    size = 8192 if device.type == "cuda" else 1024
    matrix = torch.rand(size, size, dtype=dtype, device=device)
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / min(seconds)
