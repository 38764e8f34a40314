"""Full-size steps on the meta device, which has shapes but no values: what they would ask of a GPU and of the host."""

import weakref
from collections import Counter

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoModelForSeq2SeqLM, MT5Config, T5Config

from factsum_ray.seq2seq import decoding, loss
from factsum_ray.seq2seq.memory import pass_bytes, token_bytes
from factsum_ray.seq2seq.objective import Objective
from factsum_ray.seq2seq.search import SearchPlan

pytest.importorskip("triton")
from factsum_ray.seq2seq.ops import triton_rows

BASE = {"d_model": 768, "num_layers": 12, "num_decoder_layers": 12, "num_heads": 12, "decoder_start_token_id": 0}
CONFIGS = {"t5": T5Config(**BASE, d_ff=3072), "mt5": MT5Config(**BASE, d_ff=2048)}


class Trace(TorchDispatchMode):
    """Counts launches and the peak of new memory. Reading a value on the host raises, since there is none to read."""

    def __init__(self):
        super().__init__()
        self.launches, self.from_host, self.live, self.peak = Counter(), [], {}, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, result = operation.overloadpacket.__name__, operation(*args, **kwargs or {})
        inputs, outputs = ([x for x in tree_leaves(side) if torch.is_tensor(x)] for side in ((args, kwargs), result))
        if any(tensor.is_cpu for tensor in inputs) and "efficient_attention" not in name:
            self.from_host.append(name)
        if not operation.is_view and "empty" not in name and name != "_unsafe_view":
            self.launches[name] += 1
        known = {id(tensor.untyped_storage()) for tensor in inputs} | self.live.keys()
        for storage in (tensor.untyped_storage() for tensor in outputs):
            if id(storage) not in known:
                self.live[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.live.pop, id(storage), None)
        self.peak = max(self.peak, sum(self.live.values()))
        return result


def efficient_attention(query, key, value, mask, rate, scale):
    """What `scaled_dot_product_attention` calls on a GPU, where the meta device would take the slow kernel."""
    if mask.dtype == torch.bool:
        mask = torch.where(mask, query.new_zeros(()), -torch.inf)
    assert all(tensor.stride(3) == 1 and tensor.dtype == query.dtype for tensor in (query, key, value, mask))
    assert mask.storage_offset() == 0
    assert query.shape[2] == 1 or all(stride % 8 == 0 for stride in mask.stride()[:3]), "each layer would copy the mask"
    mask = mask.expand(*query.shape[:3], key.shape[2])
    kernel = torch.ops.aten._scaled_dot_product_efficient_attention
    return kernel(query, key, value, mask, query.requires_grad, rate, scale=scale)[0]


@pytest.fixture
def trace(monkeypatch):
    trace = Trace()

    def launch(kernel, *args, grid, **_):
        assert all(tensor.is_meta and tensor.is_contiguous() for tensor in args if torch.is_tensor(tensor))
        assert grid[0] < 2**31 and all(size < 2**16 for size in grid[1:])
        trace.launches["triton"] += 1

    monkeypatch.setattr(type(triton_rows._add_norm), "run", launch)
    monkeypatch.setattr(F, "scaled_dot_product_attention", efficient_attention)
    for by_device in (loss.LOGITS_A_CHUNK, decoding.ENCODER_TOKENS):
        monkeypatch.setitem(by_device, "meta", by_device["cuda"])
    return trace


def meta_model(family):
    with torch.device("meta"):
        return AutoModelForSeq2SeqLM.from_config(CONFIGS[family])


@pytest.mark.parametrize(("family", "operations"), [("t5", "fused"), ("t5", "plain"), ("mt5", "fused")])
def test_a_training_step_never_waits_for_the_host_and_fits_its_estimate(trace, family, operations):
    model = meta_model(family)
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter)
    objective = Objective(model, torch.bfloat16, 0.1, 1350, 24 * 1350, operations)
    shape, values = objective._lay_out([(np.ones(1200 - 9 * row, int), np.ones(150 - row, int)) for row in range(24)])
    with trace:
        objective._backward(objective._t5_loss(shape, values, 0.1))

    assert not trace.from_host
    assert trace.launches.total() < 4000 and "bmm" not in trace.launches
    a_token = token_bytes(model, torch.bfloat16, 0 if operations == "fused" else 1350)
    estimate = (shape.source_tokens + shape.target_tokens) * a_token + pass_bytes(model, torch.bfloat16)
    assert trace.peak <= estimate <= 2 * trace.peak


@pytest.mark.parametrize("operations", ["fused", "plain"])
def test_a_decoding_step_for_110_reports_never_waits_for_the_host(trace, operations):
    plan = SearchPlan(200, 2, 8, 10, 2.5, 12, tuple(range(32100, 32128)), 0.6)
    t5 = decoding.Decoder(meta_model("t5"), torch.bfloat16, operations).t5
    with torch.no_grad():
        batch = decoding._Batch(t5, [np.ones(140 - row, int) for row in range(110)], plan)
        with trace:
            batch._step(200 if operations == "fused" else 101)
    assert not trace.from_host
    assert trace.launches.total() < 700 and "bmm" not in trace.launches


def test_the_trace_notices_the_host(trace):
    values = torch.ones(3, device="meta")
    with trace:
        values * torch.tensor(2.0)
        with pytest.raises(RuntimeError, match="meta"):
            values.sum().item()
    assert "mul" in trace.from_host
