"""Compiles every kernel for each kind of card. Triton can do that without one, but not in a process that interprets."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

pytest.importorskip("triton")

SHARED_KIB = {80: 163, 86: 99, 89: 99, 90: 227}  # for one block on an A100, an A40, an L40 and an H100
KERNELS = {
    "_forward", "_backward_queries", "_backward_keys", "_attend_history",
    "_add_norm", "_add_norm_backward", "_activate", "_activate_backward",
}  # fmt: skip


@pytest.mark.parametrize("capability", SHARED_KIB)
def test_every_kernel_compiles_and_fits_in_shared_memory(capability):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    compiled = json.loads(subprocess.check_output([sys.executable, __file__, str(capability)], env=environment))
    assert {name for name, _ in compiled} == KERNELS
    assert [(name, size) for name, size in compiled if size > 1024 * SHARED_KIB[capability]] == []


def compile_kernels(capability):
    """The name and shared memory of each kernel that T5-base and mT5-base launch."""
    import torch
    import triton
    from triton.backends.compiler import GPUTarget

    from factsum_ray.seq2seq.ops import fused
    from factsum_ray.seq2seq.packing import Spans

    compiled, run = [], triton.JITFunction.run

    def compile_only(kernel, *args, **options):
        binary = run(kernel, *args, **options | {"warmup": True})
        assert binary.asm["cubin"]
        compiled.append((binary.name, binary.metadata.shared))

    triton.JITFunction.run = compile_only
    card = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(card)

    def tensor(*shape, dtype=torch.bfloat16):
        return torch.empty(shape, dtype=dtype, device="meta", requires_grad=dtype.is_floating_point)

    # The bias is an argument, not a variant: with or without it, attention is the same kernel.
    spans = Spans(tensor(32, dtype=torch.long), tensor(32, dtype=torch.long), 2048)
    query, key_value = tensor(4096, 12, 64), tensor(4096, 2, 12, 64)
    fused.attend(query, key_value, spans, spans, None, 0.0)
    for output in (
        fused.attend(query, key_value, spans, spans, None, 0.1),
        fused.add_norm(tensor(8, 768, dtype=torch.float), tensor(8, 768), tensor(768, dtype=torch.float), 1e-6, 0.1)[1],
        fused.activate(tensor(8, 3072), False, 0.1),
        fused.activate(tensor(8, 4096), True, 0.1),
    ):
        output.backward(torch.empty_like(output))
    history, position = tensor(4096, 200, dtype=torch.long), tensor(1, dtype=torch.long)
    fused.attend_history(query, key_value, history, position, tensor(12, 200, dtype=torch.float))
    return compiled


if __name__ == "__main__":
    print(json.dumps(compile_kernels(int(sys.argv[1]))))
