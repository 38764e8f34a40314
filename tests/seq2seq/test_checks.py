"""The fused operations' check, with kernels made wrong on purpose. A CPU interprets them and imitates graphs."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import T5Config, T5ForConditionalGeneration

from factsum_ray import diagnosis
from factsum_ray.errors import FactsumError
from factsum_ray.hardware import pick_device
from factsum_ray.seq2seq import checks, graphs, objective, paths
from factsum_ray.seq2seq.decoding import Decoder
from factsum_ray.seq2seq.objective import Objective
from factsum_ray.seq2seq.ops import padded
from factsum_ray.seq2seq.search import SearchPlan

pytest.importorskip("triton")
from factsum_ray.seq2seq.ops import fused, triton_attention, triton_dropout, triton_rows

KERNEL = type(triton_rows._add_norm)


class Tape(TorchDispatchMode):
    """Notes each operation with its tensors, and how to take back what it overwrites."""

    def __init__(self):
        super().__init__()
        self.steps, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.overloadpacket.__name__ not in ("_local_scalar_dense", "nonzero"), "a graph cannot do this"
        call = partial(operation, *args, **kwargs or {})
        if operation._schema.is_mutable:
            self.overwritten.append((args[0], args[0].clone()))
            self.steps.append(call)
            return call()
        result = call()
        if not operation.is_view and "empty" not in operation.__name__:
            self.steps.append(lambda: torch._foreach_copy_(tree_leaves(result), tree_leaves(call())))
        return result


class ImitatedRecorder:
    """As with a CUDA graph, recording changes nothing, and a replay runs none of the recorded Python."""

    def rehearse(self, work):
        work()

    def record(self, work):
        launch, tape = KERNEL.run, Tape()
        with pytest.MonkeyPatch.context() as patch, tape:
            patch.setattr(KERNEL, "run", lambda *args, **kwargs: tape.steps.append(partial(launch, *args, **kwargs)))
            work()
        for tensor, values in reversed(tape.overwritten):
            tensor.data.copy_(values)
        return torch.no_grad()(lambda: [step() for step in tape.steps])


@pytest.fixture
def model(monkeypatch):
    """`auto` checks the kernels for it, in fp32 and at sizes that the interpreter can bear."""
    monkeypatch.setattr(paths, "_suits_kernels", lambda device, dtype: True)
    monkeypatch.setattr(paths, "plain", padded)
    monkeypatch.setattr(paths.gc, "collect", lambda: None)  # slow in a process that has run many tests
    monkeypatch.setitem(graphs.RECORDERS, "cpu", ImitatedRecorder)
    monkeypatch.setattr(F, "embedding", lambda tokens, table, sparse, dense=F.embedding: dense(tokens, table))
    for name, value in {"SOURCE_GRAIN": 6, "TARGET_GRAIN": 5, "ROW_GRAIN": 3, "free_memory": lambda _: 99}.items():
        monkeypatch.setattr(objective, name, value)
    monkeypatch.setattr(checks, "BATCHES", ([(5, 4)], [(3, 1), (2, 3)]))
    for name, value in {"DECODED_LENGTHS": (4,), "DECODED_STEPS": 3, "DROPOUT_LENGTH": 20}.items():
        monkeypatch.setattr(checks, name, value)
    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "d_model": 16, "d_kv": 16, "d_ff": 16, "num_layers": 1, "num_heads": 1}
    return T5ForConditionalGeneration(T5Config(**sizes, decoder_start_token_id=0)).to(pick_device())


@pytest.fixture
def one_pass(model, monkeypatch):
    """For faults that need no graph to show."""
    monkeypatch.delitem(graphs.RECORDERS, "cpu")
    monkeypatch.setattr(checks, "BATCHES", ([(3, 2)],))
    monkeypatch.setattr(objective, "SOURCE_GRAIN", 4)
    monkeypatch.setattr(objective, "TARGET_GRAIN", 3)


def train(model, dropout=0.0, operations="auto"):
    return Objective(model, torch.float32, dropout, 20, 99, operations)


def decode(model, operations="auto"):
    return Decoder(model, torch.float32, operations)


def spoil_backward(monkeypatch, function, index, factor):
    backward = function.backward

    def wrong(context, *gradients):
        results = list(backward(context, *gradients))
        results[index] = None if results[index] is None else factor * results[index]
        return tuple(results)

    monkeypatch.setattr(function, "backward", staticmethod(wrong))


def spoil_replays(monkeypatch):
    """Every replay gives what the first did, whatever the new data."""

    class Stale(ImitatedRecorder):
        def record(self, work):
            replays = [super().record(work)]
            return lambda: replays and replays.pop()()

    monkeypatch.setitem(graphs.RECORDERS, pick_device().type, Stale)


def fail(*_, **__):
    raise RuntimeError("Failed to find C compiler")


def test_sound_kernels_pass_and_the_check_leaves_no_trace(model):
    sizes = [parameter.numel() for parameter in model.parameters()]
    flat = torch.ones(sum(sizes), device=model.device)
    for parameter, part in zip(model.parameters(), flat.split(sizes), strict=True):
        parameter.grad = part.view_as(parameter)
    weights, random_state = {name: value.clone() for name, value in model.state_dict().items()}, torch.get_rng_state()

    for checked in (train(model, dropout=0.1), decode(model)):
        assert (checked.path["operations"], checked.path["reason"]) == ("fused", "")
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random_state)
    flat += 1
    assert all((parameter.grad == 2).all() for parameter in model.parameters())


@pytest.mark.parametrize(
    ("function", "name"), [(triton_attention._Attend, "relative_attention_bias"), (triton_rows._AddNorm, "layer_norm")]
)
def test_one_small_wrong_gradient_is_found(model, one_pass, monkeypatch, function, name):
    spoil_backward(monkeypatch, function, 2, 0.7)
    path = train(model).path
    assert path["operations"] == "plain"
    assert name in path["reason"] and "off by 30.0%" in path["reason"]


def test_a_gradient_that_is_not_finite_is_found(model, one_pass, monkeypatch):
    spoil_backward(monkeypatch, triton_rows._Activate, 0, torch.nan)
    assert "nan" in train(model).path["reason"]


def test_a_fault_in_only_the_kernels_compiled_with_dropout_is_found(model, one_pass, monkeypatch):
    attend = fused.attend
    monkeypatch.setattr(fused, "attend", lambda *args: attend(*args) * (2 if args[-1] else 1))
    assert "is off by" in train(model, dropout=0.1).path["reason"]


def test_a_backward_pass_with_another_dropout_mask_is_found(model, monkeypatch):
    backward = triton_attention._Attend.backward

    def reseeded(context, *gradients):
        next(value for value in context.shared if getattr(value, "dtype", None) == torch.int32).add_(1)
        return backward(context, *gradients)

    monkeypatch.setattr(triton_attention._Attend, "backward", staticmethod(reseeded))
    with pytest.raises(checks.Mismatch, match="dropout in attention, for gradient"):
        checks._check_dropout(model.config, model.device, torch.float32)


def test_replays_that_repeat_their_dropout_mask_are_found(model, monkeypatch):
    seed = torch.tensor([7], dtype=torch.int32, device=model.device)
    draw = triton_dropout.Noise.draw
    monkeypatch.setattr(triton_dropout.Noise, "draw", lambda rate, device: draw(rate, device)._replace(seed=seed))
    with pytest.raises(checks.Mismatch, match="drop the same values"):
        checks._check_dropout(model.config, model.device, torch.float32)


def test_after_a_wrong_decoding_kernel_the_plain_operations_write(model, monkeypatch, random_pairs):
    attend = fused.attend_history
    monkeypatch.setattr(fused, "attend_history", lambda q, slots, history, *rest: attend(q, slots, 0 * history, *rest))
    decoder, sources = decode(model), random_pairs((9, 7))[0]
    assert "logits of step" in decoder.path["reason"]
    assert decoder.generate(sources, SearchPlan(6)) == decode(model, "plain").generate(sources, SearchPlan(6))


@pytest.mark.parametrize(("build", "symptom"), [(train, "loss after batch 2"), (decode, "logits of step 3")])
def test_a_replay_that_ignores_new_data_is_found(model, monkeypatch, build, symptom):
    spoil_replays(monkeypatch)
    assert symptom in build(model).path["reason"]


def test_after_an_exception_training_goes_on_in_bf16(model, monkeypatch, random_pairs):
    monkeypatch.setattr(fused, "add_norm", fail)
    checked, pairs = Objective(model, torch.bfloat16, 0.0, 20, 99), random_pairs((9, 4), (5, 6))
    assert (checked.path["operations"], checked.path["precision"]) == ("plain", "bf16")
    assert "Failed to find C compiler" in checked.path["reason"]
    checked.accumulate(pairs)
    assert checked.total.item() == pytest.approx(train(model, operations="plain").evaluate(pairs).item(), rel=0.02)


def test_the_diagnosis_gives_the_reason_of_the_check(model, one_pass, monkeypatch):
    monkeypatch.setattr(fused, "add_norm", fail)
    assert "Failed to find C compiler" in diagnosis._kernel_fault()


def test_a_check_that_spoils_the_gpu_names_the_setting(model, monkeypatch):
    monkeypatch.setattr(fused, "add_norm", fail)
    monkeypatch.setattr(paths, "_reclaim", fail)
    with pytest.raises(FactsumError, match=r"train\.operations=plain"):
        train(model)


@pytest.mark.parametrize("operations", ["plain", "fused"])
def test_a_forced_path_is_not_checked(model, monkeypatch, operations):
    monkeypatch.setattr(fused, "add_norm", fail)
    for forced in (train(model, operations=operations), decode(model, operations)):
        assert (forced.path["operations"], forced.path["reason"]) == (operations, "")


def test_forcing_kernels_that_cannot_run_is_a_clear_error(tiny_model, monkeypatch):
    with pytest.raises(FactsumError, match="not a T5"):
        decode(tiny_model("bart"), "fused")
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(FactsumError, match="no usable GPU"):
        train(tiny_model("t5").cpu(), operations="fused")
