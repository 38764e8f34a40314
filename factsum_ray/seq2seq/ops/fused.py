"""The operations of `portable` as Triton kernels, each one pass over GPU memory."""

from torch.nn.functional import dropout

from factsum_ray.seq2seq.ops.triton_attention import attend, prepare_bias
from factsum_ray.seq2seq.ops.triton_history import attend_history
from factsum_ray.seq2seq.ops.triton_rows import activate, add_norm

CAPTURABLE = True

__all__ = ["activate", "add_norm", "attend", "attend_history", "dropout", "prepare_bias"]
