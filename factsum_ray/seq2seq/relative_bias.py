"""T5's learnt bias on attention scores, which depends only on how far a key is from the query."""

from typing import Any

import torch
from torch import Tensor

from factsum_ray.extraction.bert import distance_buckets


class RelativeBias:
    def __init__(self, attention: Any) -> None:
        """`attention` is the first self-attention layer of a stock encoder or decoder, which owns the table."""
        self.attention = attention
        self.causal = bool(attention.is_decoder)
        self.max_distance = int(attention.relative_attention_max_distance)

    def line(self, first: int, count: int) -> Tensor:
        """[heads, count] for keys that lie `first`, `first + 1`, … places after the query."""
        table = self.attention.relative_attention_bias.weight.float()
        offsets = torch.arange(first, first + count, device=table.device)
        buckets = distance_buckets(offsets, len(table), self.max_distance, self.causal)
        line = table.index_select(0, buckets).T
        return line.masked_fill(offsets > 0, -torch.inf) if self.causal else line

    def matrix(self, queries: int, keys: int, first_key: int = 0) -> Tensor:
        """[heads, queries, keys] for queries from place 0 and keys from place `first_key`."""
        line = self.line(first_key - queries + 1, queries + keys - 1)
        return line.contiguous().unfold(1, keys, 1).flip(1).contiguous()
