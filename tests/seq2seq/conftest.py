import os
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, BartConfig, LongT5Config, MT5Config, T5Config

from factsum_ray.hardware import pick_device
from factsum_ray.seq2seq import paths
from factsum_ray.seq2seq.examples import Examples
from factsum_ray.seq2seq.ops import padded
from factsum_ray.seq2seq.prompts import PROMPT_COLUMNS

os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # on a GPU, TF32 would round more than these tests allow for fp32

SMALL = {
    "vocab_size": 50,
    "d_model": 24,
    "d_kv": 16,
    "d_ff": 40,
    "num_layers": 2,
    "num_heads": 2,
    "dropout_rate": 0.0,
    "decoder_start_token_id": 0,
}
CONFIGS = {
    "t5": lambda: T5Config(**SMALL),
    "flan-t5": lambda: T5Config(**SMALL, feed_forward_proj="gated-gelu", tie_word_embeddings=False),
    "mt5": lambda: MT5Config(**SMALL, num_decoder_layers=1),
    "longt5": lambda: LongT5Config(**SMALL, local_radius=4),
    "bart": lambda: BartConfig(
        vocab_size=50, d_model=24, encoder_layers=1, decoder_layers=1, encoder_attention_heads=2,
        decoder_attention_heads=2, encoder_ffn_dim=40, decoder_ffn_dim=40, dropout=0.0, pad_token_id=0,
        eos_token_id=1, bos_token_id=2, decoder_start_token_id=2, forced_eos_token_id=None,
    ),
}  # fmt: skip


@pytest.fixture(scope="session")
def tiny_model():
    def build(family):
        torch.manual_seed(0)
        model = AutoModelForSeq2SeqLM.from_config(CONFIGS[family]())
        if family in ("flan-t5", "mt5"):
            model.lm_head.weight = torch.nn.Parameter(0.2 * torch.randn_like(model.lm_head.weight))
        with torch.no_grad():
            # Fresh norms are all ones and fresh biases tiny, which would hide mistakes in either.
            for name, parameter in model.named_parameters():
                if "layer_norm" in name or "relative_attention_bias" in name:
                    parameter += 0.5 * torch.randn_like(parameter)
        return model.to(pick_device()).eval()

    return build


@pytest.fixture(params=["plain", "padded", "fused"])
def operations(request, require, monkeypatch):
    """The setting that selects each set of operations, with the GPU's plain ones on any device."""
    if request.param == "padded":
        monkeypatch.setattr(paths, "plain", padded)
        return "plain"
    if request.param == "fused":
        require(find_spec("triton"), "Triton")
    return request.param


@pytest.fixture
def ops(operations):
    return paths._module(operations, pick_device())


@pytest.fixture(scope="session")
def random_pairs():
    def build(*lengths):
        generator = np.random.default_rng(0)
        return [tuple(np.append(generator.integers(3, 50, size - 1), 1) for size in pair) for pair in lengths]

    return build


@pytest.fixture(scope="session")
def copying_task():
    """Rows whose target is the start of the source."""

    def build(rows, seed=0):
        generator = np.random.default_rng(seed)
        sources = [np.append(generator.integers(3, 12, generator.integers(8, 30)), 1) for _ in range(rows)]
        targets = [np.append(source[: generator.integers(1, 8)], 1) for source in sources]
        columns = {"source_ids": sources, "hint_edges": [[0, 0, 0]] * rows, "target_ids": targets}
        return Examples(pa.table(columns, pa.schema(map(PROMPT_COLUMNS.field, columns))))

    return build
