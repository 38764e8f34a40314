"""The few operations that T5 needs besides matrix products, in plain torch (`plain`) and in Triton (`fused`).

Both modules offer `dropout`, `add_norm`, `activate`, `prepare_bias` and `attend`, and for decoding `store_source`,
`attend_source` and `attend_history`.
"""

from importlib.util import find_spec
from types import ModuleType

import torch

from factsum_ray.seq2seq.ops import plain

FUSED_HEAD_SIZES = (16, 32, 64, 128)


def pick_ops(device: torch.device, dtype: torch.dtype, head_size: int) -> ModuleType:
    """The fused kernels need bf16 tensor cores, which came with the A100 and A40."""
    if (
        device.type == "cuda"
        and dtype == torch.bfloat16
        and head_size in FUSED_HEAD_SIZES
        and torch.cuda.get_device_capability(device) >= (8, 0)
        and find_spec("triton")
    ):
        from factsum_ray.seq2seq.ops import fused

        return fused
    return plain
