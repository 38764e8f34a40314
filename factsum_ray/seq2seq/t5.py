"""One forward pass for T5, Flan-T5 and mT5, over the weights of the stock model, which still loads and saves them."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from factsum_ray.seq2seq.loss import summed_cross_entropy
from factsum_ray.seq2seq.packing import Packed
from factsum_ray.seq2seq.relative_bias import RelativeBias

# Given a layer's number, its queries and its normed input, returns what the queries read.
Reader = Callable[[int, Tensor, Tensor], Tensor]


class Attention(NamedTuple):
    norm: Tensor
    query: Tensor
    key_value: Tensor
    output: Tensor


class Layer(NamedTuple):
    attentions: list[Attention]  # to itself, then in the decoder to the source
    norm: Tensor
    widen: Tensor
    narrow: Tensor


class Stack(NamedTuple):
    embedding: Tensor
    layers: list[Layer]
    norm: Tensor
    bias: RelativeBias


def is_t5(model: Any) -> bool:
    return model.config.model_type in ("t5", "mt5") and model.config.feed_forward_proj in ("relu", "gated-gelu")


class T5:
    """A view of the model's weights as they are now, in `dtype`. Gradients flow back to the fp32 parameters."""

    def __init__(self, model: Any, dtype: torch.dtype, ops: ModuleType, dropout: float = 0.0) -> None:
        self.config = model.config
        self.dtype = dtype
        self.dropout = dropout
        self.ops = ops
        self.encoder = self._view_stack(model.encoder)
        self.decoder = self._view_stack(model.decoder)
        self.vocabulary = self._join(model.lm_head)

    def encode(self, source: Packed) -> Tensor:
        return self._run(self.encoder, source.tokens, [self._self_reader(self.encoder, source)])

    def decode(self, tokens: Tensor, read_self: Reader, read_source: Reader) -> Tensor:
        """The states from which `logits` predicts each next token."""
        hidden = self._run(self.decoder, tokens, [read_self, read_source])
        return hidden * self.config.d_model**-0.5 if getattr(self.config, "scale_decoder_outputs", False) else hidden

    def logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.vocabulary)

    def key_values(self, attention: Attention, hidden: Tensor) -> Tensor:
        return F.linear(hidden, attention.key_value).unflatten(1, (2, -1, self.config.d_kv))

    def loss(self, source: Packed, target: Packed, labels: Tensor) -> Tensor:
        """Summed over the labels. `target` holds the decoder's inputs: the labels shifted by one."""
        memory = self.encode(source)

        def read_source(number: int, query: Tensor, _: Tensor) -> Tensor:
            key_value = self.key_values(self.decoder.layers[number].attentions[1], memory)
            return self.ops.attend(query, key_value, target.spans, source.spans, None, self.dropout)

        hidden = self.decode(target.tokens, self._self_reader(self.decoder, target), read_source)
        return summed_cross_entropy(hidden, self.vocabulary, labels)

    def _self_reader(self, stack: Stack, packed: Packed) -> Reader:
        bias = self.ops.prepare_bias(stack.bias, packed.spans, self.dtype)

        def read(number: int, query: Tensor, normed: Tensor) -> Tensor:
            key_value = self.key_values(stack.layers[number].attentions[0], normed)
            return self.ops.attend(query, key_value, packed.spans, packed.spans, bias, self.dropout)

        return read

    def _run(self, stack: Stack, tokens: Tensor, readers: list[Reader]) -> Tensor:
        ops, rate, epsilon = self.ops, self.dropout, self.config.layer_norm_epsilon
        # On a CPU, clearing a dense gradient for the whole vocabulary would take longer than a layer.
        stream = ops.dropout(F.embedding(tokens, stack.embedding, sparse=tokens.is_cpu).float(), rate)
        # A sublayer's output joins the stream in the next norm, which saves a pass over memory.
        update = torch.zeros_like(stream, dtype=self.dtype)
        for number, layer in enumerate(stack.layers):
            for attention, read in zip(layer.attentions, readers, strict=True):
                stream, normed = ops.add_norm(stream, update, attention.norm, epsilon, rate)
                query = F.linear(normed, attention.query).unflatten(1, (-1, self.config.d_kv))
                update = F.linear(read(number, query, normed).flatten(1), attention.output)
            stream, normed = ops.add_norm(stream, update, layer.norm, epsilon, rate)
            update = F.linear(ops.activate(F.linear(normed, layer.widen), self.config.is_gated_act, rate), layer.narrow)
        return ops.dropout(ops.add_norm(stream, update, stack.norm, epsilon, rate)[1], rate)

    def _view_stack(self, stack: Any) -> Stack:
        layers = [self._view_layer(*block.layer) for block in stack.block]
        bias = RelativeBias(stack.block[0].layer[0].SelfAttention)
        return Stack(stack.embed_tokens.weight, layers, stack.final_layer_norm.weight.float(), bias)

    def _view_layer(self, *sublayers: Any) -> Layer:
        *attending, feeding = sublayers
        attentions = []
        for sublayer in attending:
            stock = getattr(sublayer, "SelfAttention", None) or sublayer.EncDecAttention
            norm = sublayer.layer_norm.weight.float()
            attentions.append(Attention(norm, self._join(stock.q), self._join(stock.k, stock.v), self._join(stock.o)))
        dense = feeding.DenseReluDense
        widen = self._join(dense.wi_0, dense.wi_1) if self.config.is_gated_act else self._join(dense.wi)
        return Layer(attentions, feeding.layer_norm.weight.float(), widen, self._join(dense.wo))

    def _join(self, *linears: Any) -> Tensor:
        weights = [linear.weight.to(self.dtype) for linear in linears]
        return torch.cat(weights) if len(weights) > 1 else weights[0]
