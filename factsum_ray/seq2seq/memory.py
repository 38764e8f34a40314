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


def token_bytes(model: Any, dtype: torch.dtype, keys: int) -> int:
    """What a pass on a GPU needs for a token that attends to `keys` others. The fused operations count as 0 keys."""
    config = model.config
    width = sum(layer.out_features for layer in model.get_decoder().modules() if isinstance(layer, nn.Linear))
    scores = keys * config.num_attention_heads
    if is_t5(model):
        # Only the bias is as large as the scores: itself, one layer's gradient, and the sum of those before and after.
        return int(dtype.itemsize * (2 * width + 4 * scores))
    return int(dtype.itemsize * (4 * width + 10 * scores * config.num_hidden_layers + 4 * config.vocab_size))
