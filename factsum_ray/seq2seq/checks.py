"""Comparisons of the fused operations with the plain ones, on the model and the GPU that are about to be used.

How far bf16 rounding moves a result depends on the model and the tensor. So the plain operations run twice, in fp32 as
the reference and in bf16 to measure rounding, and the fused ones may be a few times as far from the reference.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from factsum_ray.config import Operations
from factsum_ray.seq2seq.graphs import recorder_for
from factsum_ray.seq2seq.ops import plain
from factsum_ray.seq2seq.packing import Spans, round_up
from factsum_ray.seq2seq.search import SearchPlan

# A result may be off by this many times the plain operations' rounding error, plus a share of its size.
ROUNDINGS = 3
SLACK = {"loss": 0.01, "gradient": 0.15, "logits": 0.02, "dropout": 0.03}
# Lengths of sources and targets, for two replays of one graph. They end on, after and far beyond a tile's edge.
BATCHES = ([(330, 200), (64, 1), (65, 9)], [(130, 70), (270, 33), (7, 5), (40, 20)])
PASS_TOKENS = 2048  # room for either batch
DECODED_LENGTHS, DECODED_STEPS = (330, 65, 7), 18
DROPOUT_LENGTH, DROPOUT_RATE = 270, 0.25
# The least rate that selects the kernels compiled with dropout. It drops one value in 17 million.
TRACE_OF_DROPOUT = 2.0**-24

Results = dict[str, Tensor]


class Mismatch(Exception):
    """The fused operations gave another result than the plain ones."""


def check_training(model: Any, dtype: torch.dtype, dropout: float, build: Callable[..., Any]) -> None:
    """Raises unless losses and every parameter's gradient agree. `build` is `Objective`."""
    generator = np.random.default_rng(0)
    batches = [[tuple(_tokens(model, pair, generator)) for pair in lengths] for lengths in BATCHES]

    def run(precision: torch.dtype, operations: Operations) -> Results:
        rate = TRACE_OF_DROPOUT if dropout and operations == "fused" else 0.0
        objective, results = build(model, precision, rate, PASS_TOKENS, PASS_TOKENS, operations), {}
        with _spare_gradients(model):
            for number, pairs in enumerate(batches, 1):
                objective.accumulate(pairs)
                results[f"loss after batch {number}"] = objective.total.clone()
            results["loss in validation"] = objective.evaluate(batches[-1])
            return results | {f"gradient of {name}": value.grad for name, value in model.named_parameters()}

    with _same_random_numbers(model.device), torch.enable_grad():
        _compare(run, dtype)
        if dropout:
            _check_dropout(model.config, model.device, dtype)


def check_decoding(model: Any, dtype: torch.dtype, decode: Callable[..., Tensor]) -> None:
    """Raises unless every step's logits agree. Rounding would change the tokens, so all follow one script of logits.

    `decode` is `decode_steered` for this model.
    """
    generator = np.random.default_rng(0)
    sources = _tokens(model, DECODED_LENGTHS, generator)
    steps = DECODED_STEPS
    plan = SearchPlan(steps, 2, 1, min_tokens=steps, repetition_penalty=2.5, no_repeat_tokens=3, banned=(0,))
    shape = (steps, len(sources) * plan.width, model.config.vocab_size)
    script = torch.from_numpy(generator.standard_normal(shape, np.float32)).to(model.device)
    written = []

    def run(precision: torch.dtype, operations: Operations) -> Results:
        seen = torch.zeros_like(script)

        def steer(logits: Tensor, position: Tensor) -> Tensor:
            seen.index_copy_(0, position, logits[None].float())
            return script.index_select(0, position)[0]

        written.append(decode(precision, operations, sources, plan, steer))
        seen -= seen.mean(2, keepdim=True)  # softmax ignores it, and it can dwarf the rest
        return {f"logits of step {number}": logits for number, logits in enumerate(seen, 1)}

    _compare(run, dtype)
    if not torch.equal(written[0], written[-1]):
        raise Mismatch("the same logits gave other tokens")


def _compare(run: Callable[[torch.dtype, Operations], Results], dtype: torch.dtype) -> None:
    reference = run(torch.float32, "plain")
    rounding = relative_errors(run(dtype, "plain"), reference)
    require_close(relative_errors(run(dtype, "fused"), reference), rounding)


def relative_errors(results: Results, reference: Results) -> dict[str, float]:
    """Each tensor's distance from its reference, as a share of the reference's size."""
    shares = [
        torch.dist(results[name].float(), expected.float()) / expected.float().norm().clamp(min=1e-20)
        for name, expected in reference.items()
    ]
    return dict(zip(reference, torch.stack(shares).tolist(), strict=True))


def require_close(errors: dict[str, float], rounding: dict[str, float]) -> None:
    """Raises for the first error beyond its limit. The first word of its name picks its `SLACK`."""
    for name, error in errors.items():
        limit = ROUNDINGS * rounding.get(name, 0.0) + SLACK[name.split()[0]]
        if not error <= limit:  # true for NaN too
            raise Mismatch(f"the {name} is off by {error:.1%}, where rounding explains {limit:.1%}")


def _check_dropout(config: Any, device: torch.device, dtype: torch.dtype) -> None:
    """Raises unless dropout agrees with plain torch. The kernels store no mask, so a pass over constants shows it."""
    from factsum_ray.seq2seq.ops import fused

    rate, length, size, gated = DROPOUT_RATE, DROPOUT_LENGTH, config.d_kv, config.is_gated_act
    generator, spans = np.random.default_rng(0), Spans.of(torch.tensor([length], device=device), length)

    def draw(*shape: int) -> Tensor:
        return torch.from_numpy(0.5 * generator.standard_normal(shape, np.float32)).to(device, dtype).requires_grad_()

    def mask_of(operation: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        with _same_random_numbers(device):
            return (operation(*inputs) != 0) / (1 - rate)

    def add(update: Tensor) -> Tensor:
        zeros = torch.zeros_like(update, dtype=torch.float32)
        return fused.add_norm(zeros, update, zeros[0], config.layer_norm_epsilon, rate)[0]

    update = draw(16, config.d_model)
    mask = mask_of(add, torch.ones_like(update))
    _compare_masked("the residual", mask, add(update), update * mask, update)

    activate = partial(fused.activate, gated=gated, rate=rate)
    hidden = draw(16, config.d_ff * (2 if gated else 1))
    ones = torch.ones_like(hidden)
    mask = mask_of(activate, ones)
    expected = plain.activate(hidden.float().clone(), gated, 0.0) * mask
    _compare_masked("the activation", mask, activate(hidden), expected, hidden)

    attend = partial(fused.attend, queries=spans, keys=spans, bias=None, rate=rate)
    query, key_value = draw(length, config.num_heads, size), draw(length, 2, config.num_heads, size)
    # With one-hot values, the output shows the mask of `size` keys at a time.
    one_hot = torch.eye(length, round_up(length, size), dtype=dtype, device=device).split(size, dim=1)
    shown = [part[:, None, None].expand_as(key_value).contiguous() for part in one_hot]
    mask = torch.cat([mask_of(attend, torch.zeros_like(query), part) for part in shown], 2)[:, :, :length]
    key, value = key_value.float().unbind(1)
    weights = torch.einsum("qhd,khd->qhk", query.float(), key).softmax(2)
    expected = torch.einsum("qhk,khd->qhd", weights * mask, value)
    _compare_masked("attention", mask, attend(query, key_value), expected, query, key_value)

    if recorder := recorder_for(device):
        output = activate(ones)
        replay = recorder.record(lambda: output.copy_(activate(ones)))
        replay()
        first = output.clone()
        replay()
        if torch.equal(first, output):
            raise Mismatch("two replays of a graph drop the same values")


def _compare_masked(name: str, mask: Tensor, output: Tensor, expected: Tensor, *inputs: Tensor) -> None:
    if abs((dropped := (mask == 0).float().mean().item()) - DROPOUT_RATE) > 0.1:
        raise Mismatch(f"the dropout in {name} drops {dropped:.0%} of the values instead of {DROPOUT_RATE:.0%}")
    upstream = torch.randn_like(output)

    def results(result: Tensor) -> Results:
        gradients = torch.autograd.grad(result, inputs, upstream.to(result.dtype))
        named = {f"dropout in {name}, for gradient {number},": value for number, value in enumerate(gradients, 1)}
        return {f"dropout in {name}": result.detach()} | named

    require_close(relative_errors(results(output), results(expected)), {})


def _tokens(model: Any, lengths: Sequence[int], generator: np.random.Generator) -> list[np.ndarray]:
    return [generator.integers(2, model.config.vocab_size, length) for length in lengths]


def _same_random_numbers(device: torch.device) -> AbstractContextManager[None]:
    """A block after which the random generators are back in their earlier state."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])


@contextmanager
def _spare_gradients(model: Any) -> Iterator[None]:
    """Gradients start from zero within the block. Afterwards the earlier tensors are back, untouched."""
    earlier = [(parameter, parameter.grad) for parameter in model.parameters()]
    try:
        for parameter, _ in earlier:
            parameter.grad = torch.zeros_like(parameter)
        yield
    finally:
        for parameter, gradient in earlier:
            parameter.grad = gradient
