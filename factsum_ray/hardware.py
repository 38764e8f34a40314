"""What this machine offers: which device, and which precision is fastest on it."""

import ctypes
import platform
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from factsum_ray.config import Precision

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# Not cuDNN's, which spends up to seconds on planning each new shape.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def pick_device() -> torch.device:
    """This process's GPU, or the CPU if it has none that works."""
    return torch.device("cpu") if gpu_fault() else torch.device("cuda", torch.cuda.current_device())


@cache
def gpu_fault() -> str:
    """Why this process cannot compute on a GPU, or "" if it can."""
    # Torch gives the reason for an unavailable GPU only as a warning.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            return one_line(caught[0].message) if caught else "torch finds no GPU"
        try:
            ones = torch.ones(8, 8, device="cuda")
            return "" if (ones @ ones).sum().item() == 8**3 else "a matrix product came out wrong"
        except Exception as error:  # the type depends on what is broken
            return one_line(error)


def one_line(error: object) -> str:
    """The start of an error's text, which for CUDA and Triton can fill a page."""
    return textwrap.shorten(f"{type(error).__name__}: {error}", 300)


@contextmanager
def gpu_kernels() -> Iterator[None]:
    """Lets a GPU use TF32 for fp32 products, and keeps it to `ATTENTION_KERNELS`."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        with sdpa_kernel(ATTENTION_KERNELS):
            yield
    finally:
        matmul.fp32_precision = before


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


def free_memory(device: torch.device) -> int:
    """Bytes that torch can still allocate on this GPU, under the process's cap if it has one."""
    free, total = torch.cuda.mem_get_info(device)
    allowed = min(free + torch.cuda.memory_reserved(device), total * torch.cuda.get_per_process_memory_fraction(device))
    return int(allowed) - torch.cuda.memory_allocated(device)


def one_core_each(jobs: Sequence[Callable[[], torch.Tensor]]) -> list[torch.Tensor]:
    """The jobs' results. If there are enough, each gets one core: small operations gain little from several."""
    cores = torch.get_num_threads()
    if not 1 < cores <= len(jobs) // 2:
        return [job() for job in jobs]
    try:
        with ThreadPoolExecutor(cores, initializer=_use_one_core) as threads:
            return list(threads.map(lambda job: job(), jobs))
    finally:
        torch.set_num_threads(cores)


def _use_one_core() -> None:
    torch.get_num_threads()  # a thread's first call takes over the process's setting, so it must come before ours
    torch.set_num_threads(1)


def reuse_freed_memory() -> None:
    """Makes glibc keep freed memory. Otherwise each large tensor costs a page fault for every 4 KiB."""
    if GLIBC:
        trim_threshold, mmap_max = -1, -4
        GLIBC.mallopt(mmap_max, 0)
        GLIBC.mallopt(trim_threshold, 2**31 - 1)


def release_freed_memory() -> None:
    """Gives freed memory back. Call it now and then after `reuse_freed_memory`, or fragments add up to gigabytes."""
    if GLIBC:
        GLIBC.malloc_trim(0)
