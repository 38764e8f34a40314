"""How much GPU memory training takes, so that passes can be sized to what is free."""

from typing import Any

import torch
from torch import nn

from factsum_ray.errors import FactsumError
from factsum_ray.seq2seq.loss import LOGITS_A_CHUNK
from factsum_ray.seq2seq.t5 import is_t5


def fit_token_budget(model: Any, dtype: torch.dtype, free_bytes: int, longest: int, fused: bool) -> int:
    """The tokens that one pass may have, with the weights loaded and nothing else."""
    training_state = 12 * model.num_parameters()  # gradients and AdamW's two moments
    room = 0.85 * free_bytes - training_state - pass_bytes(model, dtype)
    # The rest is for validation, which runs beside the graphs' pool of memory, not in it.
    budget = int(0.8 * room / token_bytes(model, dtype, 0 if fused else longest))
    if budget < longest:
        raise FactsumError(
            f"this GPU has too little free memory to train on even one row of {longest} tokens: "
            "choose a smaller train.model or lower prompt.source_tokens"
        )
    return budget


def pass_bytes(model: Any, dtype: torch.dtype) -> int:
    """What a pass needs whatever its size: the weights and their gradients in `dtype`, and a chunk of logits."""
    return int(dtype.itemsize * (3 * model.num_parameters() + 4 * LOGITS_A_CHUNK["cuda"]))


def token_bytes(model: Any, dtype: torch.dtype, scores: int) -> int:
    """What the backward pass keeps of a token, given how many attention scores a head stores for it."""
    config = model.config
    width = sum(layer.out_features for layer in model.get_decoder().modules() if isinstance(layer, nn.Linear))
    values = 2 * width + 5 * scores * config.num_hidden_layers * config.num_attention_heads
    return int(dtype.itemsize * (values if is_t5(model) else 2 * values + 4 * config.vocab_size))
