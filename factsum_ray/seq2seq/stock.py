"""Sequence-to-sequence models outside the T5 family, such as BART and LongT5, through transformers' own code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from factsum_ray.quiet import quietly
from factsum_ray.seq2seq.packing import IGNORED, group_by_length, pad, send
from factsum_ray.seq2seq.search import SAMPLED_FLOOR, SAMPLED_TOKENS, SearchPlan

DECODED_TOKENS = 32768  # source tokens in a batch, over all hypotheses: `generate` copies them for each


def summed_loss(model: Any, dtype: torch.dtype, sources: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> Tensor:
    labels = _pad(targets, IGNORED, model.device)
    with _precision(model, dtype):
        logits = model(**_inputs(model, sources), labels=labels, use_cache=False).logits
    return F.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), ignore_index=IGNORED, reduction="sum")


@quietly()
def generate(model: Any, dtype: torch.dtype, sources: Sequence[np.ndarray], plan: SearchPlan) -> list[list[list[int]]]:
    """As `Decoder.generate`, but special tokens may remain, and samples depend on the batch."""
    # Everything is spelt out, since a pretrained model brings lengths and penalties of its own.
    common = {
        "max_new_tokens": plan.max_tokens,
        "max_length": None,
        "min_new_tokens": plan.min_tokens,
        "min_length": 0,
        "no_repeat_ngram_size": plan.no_repeat_tokens,
        "suppress_tokens": list(plan.banned) or None,
        "length_penalty": 1.0,
    }
    searches: list[dict[str, Any]] = [
        {"num_beams": plan.beams, "early_stopping": plan.beams > 1, "repetition_penalty": plan.repetition_penalty}
    ]
    if plan.samples:
        sampling = {"top_k": SAMPLED_TOKENS, "min_p": SAMPLED_FLOOR, "temperature": plan.temperature}
        searches.append({"do_sample": True, "num_beams": 1, "num_return_sequences": plan.samples, **sampling})
    torch.manual_seed(plan.seed)
    written: list[list[list[int]]] = [[] for _ in sources]
    lengths = np.array([len(source) for source in sources])
    for batch in group_by_length(lengths, DECODED_TOKENS // plan.width, padded=True):
        inputs = _inputs(model, [sources[index] for index in batch])
        for search in searches:
            with _precision(model, dtype):
                tokens = model.generate(**inputs, **common, **search)[:, 1:]
            for index, hypotheses in zip(batch, tokens.unflatten(0, (len(batch), -1)).tolist(), strict=True):
                written[index] += hypotheses
    return written


def _precision(model: Any, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(model.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def _inputs(model: Any, sources: Sequence[np.ndarray]) -> dict[str, Tensor]:
    return {
        "input_ids": _pad(sources, model.config.pad_token_id, model.device),
        "attention_mask": _pad([np.ones_like(source) for source in sources], 0, model.device),
    }


def _pad(sequences: Sequence[np.ndarray], filler: int, device: torch.device) -> Tensor:
    return send(np.stack(pad(sequences, max(map(len, sequences)), filler)), device)
