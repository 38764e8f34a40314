"""Compares our bf16 passes with stock transformers on random weights, and prints the errors and any faults as JSON.

The reference is the stock model in fp32, and the stock model in bf16 shows how much of an error is rounding.
Without a GPU the models are tiny, and only the plain operations run.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from harness import DEVICE, DTYPE, ON_GPU, now, padded, random_model, random_rows
from torch import Tensor

from factsum_ray.extraction.bert import PackedBert
from factsum_ray.hardware import gpu_kernels
from factsum_ray.seq2seq import stock
from factsum_ray.seq2seq.checks import TRACE_OF_DROPOUT, Mismatch, relative_errors, require_close
from factsum_ray.seq2seq.decoding import Decoder, decode_steered
from factsum_ray.seq2seq.objective import Objective
from factsum_ray.seq2seq.search import SearchPlan

MODEL, TOKENS = ("t5-base", 1200) if ON_GPU else ("t5-tiny", 32)
PRECISION = DTYPE if ON_GPU else torch.bfloat16
OPERATIONS = ("plain", "fused") if ON_GPU and torch.bfloat16 == DTYPE else ("plain",)
STEP_ROWS = (4, 2, 4, 2, 4, 4) if ON_GPU else (2, 1)  # two graphs that share their memory, replayed in turn


class Findings:
    def __init__(self) -> None:
        self.largest_errors: dict[str, float] = {}
        self.faults: list[str] = []

    def compare(self, who: str, ours: dict, reference: dict, rounded: dict) -> None:
        errors, rounding = relative_errors(ours, reference), relative_errors(rounded, reference)
        for owner, shares in ((who, errors), ("stock bf16", rounding)):
            for name, share in shares.items():
                key = f"{owner}, {name.split()[0]}"
                self.largest_errors[key] = max(self.largest_errors.get(key, 0.0), round(share, 5))
        try:
            require_close(errors, rounding)
        except Mismatch as mismatch:
            self.faults.append(f"{who}: {mismatch}")


def training() -> dict[str, Any]:
    """Several optimiser steps, so that each replay meets new rows and new weights."""
    model, findings = random_model(MODEL, "eager", dropout_rate=0.0), Findings()
    names, parameters = zip(*((f"gradient of {name}", value) for name, value in model.named_parameters()), strict=True)
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter)
    rates = {"plain": 0.0, "fused": TRACE_OF_DROPOUT}
    objectives = {name: Objective(model, PRECISION, rates[name], TOKENS, 8 * TOKENS, name) for name in OPERATIONS}
    optimizer = torch.optim.AdamW(parameters, 1e-4)

    def stock_results(dtype: torch.dtype, pairs: list) -> dict[str, Tensor]:
        loss = stock.summed_loss(model, dtype, *zip(*pairs, strict=True))
        return {"loss": loss.detach(), **dict(zip(names, torch.autograd.grad(loss, parameters), strict=True))}

    for step, count in enumerate(STEP_ROWS):
        rows = random_rows(count, TOKENS, seed=step)
        pairs = [(rows.source(row), rows.target(row)) for row in range(count)]
        reference, rounded = stock_results(torch.float32, pairs), stock_results(torch.bfloat16, pairs)
        for name, objective in objectives.items():
            optimizer.zero_grad(set_to_none=False)
            objective.total.zero_()
            objective.accumulate(pairs)
            gradients = {key: parameter.grad for key, parameter in zip(names, parameters, strict=True)}
            findings.compare(name, {"loss": objective.total, **gradients}, reference, rounded)
        optimizer.step()
    graphs = sum(len(objective.graphs) for objective in objectives.values())
    return {"steps": len(STEP_ROWS), "graphs": graphs, **vars(findings)}


@torch.no_grad()
def decoding() -> dict[str, Any]:
    """Most reports are made to end early, so that the batch shrinks and its graph is recorded anew."""
    model, findings = random_model(MODEL, "eager").eval(), Findings()
    rows, followed, end = random_rows(12, TOKENS), 3, model.config.eos_token_id
    sources = sorted((rows.source(row) for row in range(len(rows))), key=len, reverse=True)
    plan = SearchPlan(40 if ON_GPU else 10, beams=1, no_repeat_tokens=2, banned=(0,))
    seen = torch.zeros(plan.max_tokens, followed, model.config.vocab_size, device=DEVICE)

    def steer(logits: Tensor, position: Tensor) -> Tensor:
        seen.index_copy_(0, position, logits[None, :followed].float())
        logits[:followed, end].fill_(-1e4)
        logits[followed:, end].fill_(1e4)
        return logits

    def by_step(logits: Tensor) -> dict[str, Tensor]:
        centred = logits.float() - logits.float().mean(2, keepdim=True)
        return {f"logits of step {number}": values for number, values in enumerate(centred, 1)}

    def stock_results(dtype: torch.dtype, written: Tensor) -> dict[str, Tensor]:
        tokens = padded(sources[:followed], 0)
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            return by_step(model(tokens, attention_mask=tokens != 0, labels=written).logits.transpose(0, 1))

    for name in OPERATIONS:
        written = decode_steered(model, PRECISION, name, sources, plan, steer)[:followed, 0].contiguous()
        reference, rounded = stock_results(torch.float32, written), stock_results(torch.bfloat16, written)
        findings.compare(name, by_step(seen), reference, rounded)
    return {"steps": plan.max_tokens, "path": Decoder(model, PRECISION).path, **vars(findings)}


@torch.no_grad()
def embedding() -> dict[str, Any]:
    """A model of MiniLM's shape on sentences of 8 to 48 tokens. The rates leave tokenising out."""
    layers, width, count, batch = (6, 384, 65536, 1024) if ON_GPU else (1, 24, 32, 8)
    config = transformers.BertConfig(
        hidden_size=width, num_hidden_layers=layers, num_attention_heads=12, intermediate_size=4 * width
    )
    model = transformers.BertModel(config).eval()
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        ours = PackedBert(Path(folder, "model.safetensors"), config.to_dict(), 256, DEVICE, PRECISION)
    model.to(DEVICE, PRECISION)
    generator = np.random.default_rng(0)
    lengths = np.sort(generator.integers(8, 49, count))
    sentences = [generator.integers(1, config.vocab_size, length) for length in lengths]
    tokens, positions = np.concatenate(sentences), np.concatenate(list(map(np.arange, lengths)))
    batches = [padded(sentences[first : first + batch], 0) for first in range(0, count, batch)]

    @gpu_kernels()
    def peer() -> np.ndarray:
        sums = [(model(ids, ids != 0)[0].float() * (ids != 0)[..., None]).sum(1) for ids in batches]
        return torch.cat(sums).cpu().numpy() / lengths[:, None]

    vectors, rates = {}, {}
    for name, embed in {"ours": lambda: ours(tokens, positions, lengths), "stock": peer}.items():
        embed()
        started = now()
        vectors[name] = embed()
        rates[name] = round(count / (now() - started))
    error = float(
        (np.linalg.norm(vectors["ours"] - vectors["stock"], axis=1) / np.linalg.norm(vectors["stock"], axis=1)).max()
    )
    faults = [] if error < 0.05 else [f"a sentence's vector is off by {error:.1%}"]
    return {"sentences_per_second": rates, "largest_error": round(error, 5), "faults": faults}


PARTS = {part.__name__: part for part in (training, decoding, embedding)}
arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("part", choices=PARTS)
print(json.dumps(PARTS[arguments.parse_args().part]()))
