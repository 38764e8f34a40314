"""Cross-entropy over a large vocabulary. mT5's 250,000 logits a token would fill the memory if all were kept."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from factsum_ray.seq2seq.packing import IGNORED

LOGITS_A_CHUNK = {"cpu": 1 << 23, "cuda": 1 << 27}
LEAST_ROWS = 128  # below this, reading the vocabulary's weights costs more than multiplying by them


def summed_cross_entropy(hidden: Tensor, vocabulary: Tensor, labels: Tensor) -> Tensor:
    return _CrossEntropy.apply(hidden, vocabulary, labels, hidden.requires_grad)


class _CrossEntropy(torch.autograd.Function):
    """Works out the gradients along with the loss, a chunk at a time, so that no logits wait for the backward pass."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, vocabulary: Tensor, labels: Tensor, learning: bool) -> Tensor:
        counted, labels = (labels != IGNORED)[:, None], labels.clamp(min=0)[:, None]
        hidden = hidden * counted
        losses, d_hidden = [], []
        d_vocabulary = torch.zeros_like(vocabulary) if learning else None
        rows = max(LEAST_ROWS, LOGITS_A_CHUNK[hidden.device.type] // len(vocabulary))
        for chunk, chunk_labels in zip(hidden.split(rows), labels.split(rows), strict=True):
            # Softmax adds up in fp32 in any case, and its bf16 result is no coarser than the logits were.
            log_probabilities = F.linear(chunk, vocabulary).log_softmax(-1)
            right = log_probabilities.gather(1, chunk_labels)
            losses.append(-right.float())
            if d_vocabulary is not None:
                d_logits = log_probabilities.exp_().scatter_(1, chunk_labels, right.expm1())
                d_hidden.append(d_logits @ vocabulary)
                d_vocabulary.addmm_(d_logits.T, chunk)
        if learning:
            ctx.save_for_backward(torch.cat(d_hidden) * counted, d_vocabulary)
        return (torch.cat(losses) * counted).sum()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        d_hidden, d_vocabulary = ctx.saved_tensors
        return d_hidden.mul_(gradients[0]), d_vocabulary.mul_(gradients[0]), None, None
