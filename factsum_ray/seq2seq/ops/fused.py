"""The operations of `plain` as Triton kernels, each one pass over GPU memory."""

import os

from torch import Tensor
from torch.nn.functional import dropout

from factsum_ray.seq2seq.ops.triton_attention import attend, prepare_bias
from factsum_ray.seq2seq.ops.triton_history import attend_history
from factsum_ray.seq2seq.ops.triton_rows import activate, add_norm
from factsum_ray.seq2seq.packing import Spans

__all__ = [
    "activate",
    "add_norm",
    "attend",
    "attend_history",
    "attend_source",
    "dropout",
    "prepare_bias",
    "store_source",
]

CAPTURABLE = True
PADDED = False

# Keeps fused multiply-adds, which Triton 3.9 warns that it will turn off by default.
os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")


def store_source(key_value: Tensor, keys: Spans) -> Tensor:
    return key_value


def attend_source(query: Tensor, stored: Tensor, queries: Spans, keys: Spans) -> Tensor:
    return attend(query, stored, queries, keys, None, 0.0)
