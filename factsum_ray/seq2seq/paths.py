"""Which code runs a model: the fused kernels, plain torch, or the stock model's."""

import os
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torch

from factsum_ray.config import Operations
from factsum_ray.errors import FactsumError
from factsum_ray.seq2seq.ops import plain
from factsum_ray.seq2seq.t5 import is_t5

FUSED_HEAD_SIZES = (16, 32, 64, 128)


def pick_path(model: Any, dtype: torch.dtype, operations: Operations) -> tuple[ModuleType | None, dict[str, str]]:
    """The operations to use (None for the stock model's), and a record of the choice."""
    device = model.device
    obstacle = _obstacle(model)
    if operations == "fused" and obstacle:
        raise FactsumError(f"the fused operations cannot run, since {obstacle}: set `operations` to auto")
    wanted = operations == "fused" or (operations == "auto" and device.type == "cuda" and dtype == torch.bfloat16)
    ops, name = (plain, "plain") if is_t5(model) else (None, "stock")
    if wanted and not obstacle:
        from factsum_ray.seq2seq.ops import fused

        ops, name = fused, "fused"
    return ops, {
        "operations": name,
        "precision": "bf16" if dtype == torch.bfloat16 else "fp32",
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "reason": obstacle if wanted and ops else "",
    }


def _obstacle(model: Any) -> str:
    """Why the fused kernels cannot run this model on its device, or ""."""
    if not is_t5(model):
        return "the model is not a T5"
    if model.config.d_kv not in FUSED_HEAD_SIZES:
        return f"there is no kernel for heads of size {model.config.d_kv}"
    if not find_spec("triton"):
        return "Triton is not installed"
    if model.device.type != "cuda":
        return "" if os.environ.get("TRITON_INTERPRET") == "1" else "there is no usable GPU"
    if torch.cuda.get_device_capability(model.device) < (8, 0):
        return "the GPU has no bf16 tensor cores, which came with the A100"
    return ""
