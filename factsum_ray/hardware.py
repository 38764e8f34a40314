"""What this machine offers: which device, and which precision is fastest on it."""

import torch

from factsum_ray.config import Precision


def pick_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def pick_dtype(device: torch.device, precision: Precision = "auto") -> torch.dtype:
    """bf16 where the hardware computes in it, since emulating it is slower than fp32. Never fp16: T5 overflows."""
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32
