"""Which code runs a model: the fused kernels once they have passed their check, plain torch, or the stock model's."""

import gc
import os
from collections.abc import Callable
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torch

from factsum_ray.config import KERNEL_FAULT, Operations
from factsum_ray.errors import FactsumError
from factsum_ray.hardware import one_line
from factsum_ray.seq2seq.ops import padded, plain
from factsum_ray.seq2seq.t5 import is_t5

FUSED_HEAD_SIZES = (16, 32, 64, 128)


def pick_path(
    model: Any, dtype: torch.dtype, operations: Operations, check: Callable[[], None]
) -> tuple[ModuleType | None, dict[str, str]]:
    """The operations to use (None for the stock model's), and a record of the choice.

    `check` raises if the fused operations are wrong.
    """
    device = model.device
    name, reason = "plain" if is_t5(model) else "stock", ""
    if operations == "fused":
        if obstacle := _obstacle(model):
            raise FactsumError(
                f"the fused operations cannot run, since {obstacle}: set train.operations and decode.operations to auto"
            )
        name = "fused"
    elif operations == "auto" and is_t5(model) and _suits_kernels(device, dtype):
        reason = os.environ.get(KERNEL_FAULT) or _obstacle(model) or _failure(check, device)
        name = "plain" if reason else "fused"
    return _module(name, device), {
        "operations": name,
        "precision": "bf16" if dtype == torch.bfloat16 else "fp32",
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "reason": reason,
    }


def _module(name: str, device: torch.device) -> ModuleType | None:
    if name == "fused":
        from factsum_ray.seq2seq.ops import fused  # imports Triton

        return fused
    if name == "plain":
        return plain if device.type == "cpu" else padded
    return None


def _suits_kernels(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cuda" and dtype == torch.bfloat16


def _obstacle(model: Any) -> str:
    """Why the fused kernels cannot run this model on its device, or ""."""
    if not is_t5(model):
        return "the model is not a T5"
    if model.config.d_kv not in FUSED_HEAD_SIZES:
        return f"there is no kernel for heads of size {model.config.d_kv}"
    if not find_spec("triton"):
        return "Triton is not installed"
    if model.device.type == "cpu" and os.environ.get("TRITON_INTERPRET") != "1":
        return "there is no usable GPU"
    if model.device.type == "cuda" and torch.cuda.get_device_capability(model.device) < (8, 0):
        return "the GPU has no bf16 tensor cores, which came with the A100"
    return ""


def _failure(check: Callable[[], None], device: torch.device) -> str:
    """What went wrong in `check`, or "". The check's memory is free again afterwards."""
    failure = ""
    try:
        check()
    except Exception as error:  # a compiler, a driver or a graph can raise anything, and the plain path needs none
        failure = f"the fused operations failed their check. {one_line(error)}"
    try:
        _reclaim(device)
    except RuntimeError as error:
        # After an illegal address, CUDA refuses every later call of this process.
        raise FactsumError(
            f"{failure or one_line(error)}\nThat left the GPU unusable for this process: "
            "repeat the command with train.operations=plain decode.operations=plain"
        ) from None
    return failure


def _reclaim(device: torch.device) -> None:
    """Frees the check's graphs and tensors. Raises if the GPU can no longer compute or draw random numbers."""
    gc.collect()
    if device.type == "cuda":
        with torch.random.fork_rng([device]):
            torch.rand(1, device=device).item()
        torch.cuda.empty_cache()
