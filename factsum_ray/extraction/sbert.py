"""Loads a sentence-transformers model: into the packed forward pass where that fits, else through the library."""

import json
from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from tokenizers import Tokenizer
from torch.nn.attention import sdpa_kernel

from factsum_ray.config import Precision
from factsum_ray.errors import FactsumError
from factsum_ray.extraction.bert import ARCHITECTURES, PackedBert
from factsum_ray.extraction.pretrained import Encoder, plain_tokenizer, tokenise
from factsum_ray.hardware import ATTENTION_KERNELS, pick_device, pick_dtype, reuse_freed_memory
from factsum_ray.quiet import quietly
from factsum_ray.store.models import model_folder

# A model's own settings could otherwise ask for its weights to be unpickled, or for anyone's attention kernel.
RUNS_NO_CODE = {"weights_only": True, "allow_all_kernels": False}


def load_sbert(model: str, precision: Precision) -> Encoder:
    reuse_freed_memory()
    folder, device = model_folder(model), pick_device()
    dtype = pick_dtype(device, precision)
    if _is_mean_pooled_bert(folder):
        encoder = PackedEncoder(folder, device, dtype)
        if encoder.tokenises_word_by_word():
            return encoder
    return LibraryEncoder(model, device, dtype)


@quietly()
def load_sentence_transformer(model: str, device: torch.device) -> Any:
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(str(model_folder(model)), device=str(device), model_kwargs=dict(RUNS_NO_CODE))
    except (OSError, ValueError, UnpicklingError) as error:
        raise FactsumError(f"'{model}' is not a sentence-transformers model: {error}") from None


class PackedEncoder:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        self.tokenizer = plain_tokenizer((folder / "tokenizer.json").read_text("utf-8"))
        limit = _read_json(folder / "sentence_bert_config.json").get("max_seq_length")
        limit = limit or _read_json(folder / "tokenizer_config.json").get("model_max_length")
        self.bert = PackedBert(folder / "model.safetensors", _read_json(folder / "config.json"), limit, device, dtype)
        self.frame = self.tokenizer.encode("").ids  # the tokens that open and close every text
        self.known: dict[str, list[int]] = {}

    def tokenises_word_by_word(self) -> bool:
        probe = "A fact-check:  3.5% (říká Peña) ."
        ids, _ = tokenise(self.tokenizer, [probe])
        return len(self.frame) == 2 and self.tokenizer.encode(probe).ids == [self.frame[0], *ids, self.frame[1]]

    def encode(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        texts = pa.array([text for group in groups for text in group], pa.large_string()).dictionary_encode()
        ids, lengths = tokenise(self.tokenizer, texts.dictionary, self.known)  # boilerplate is embedded once
        order = np.argsort(lengths, kind="stable")
        framed = np.minimum(lengths[order] + 2, self.bert.max_tokens)
        ends = framed.cumsum()
        positions = np.arange(ends[-1]) - np.repeat(ends - framed, framed)
        sources = np.repeat((lengths.cumsum() - lengths)[order], framed) + positions
        packed = np.pad(ids, 1)[sources]
        packed[ends - framed], packed[ends - 1] = self.frame
        return self.bert(packed, positions, framed)[np.argsort(order)[texts.indices.to_numpy()]]


class LibraryEncoder:
    def __init__(self, model: str, device: torch.device, dtype: torch.dtype) -> None:
        self.model = load_sentence_transformer(model, device).to(dtype)
        tokenizer = getattr(self.model.tokenizer, "backend_tokenizer", self.model.tokenizer)
        self.tokenizer = plain_tokenizer(tokenizer.to_str()) if isinstance(tokenizer, Tokenizer) else None

    def encode(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        # A group at a time: a batch's shape changes the rounding, which could move a sentence across the threshold.
        with sdpa_kernel(ATTENTION_KERNELS):
            matrices = [self.model.encode(list(group), show_progress_bar=False) for group in groups]
        return np.concatenate(matrices, dtype=np.float32)


def _is_mean_pooled_bert(folder: Path) -> bool:
    modules = _read_json(folder / "modules.json")
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return False
    config = _read_json(folder / "config.json")
    pooling = _read_json(folder / modules[1]["path"] / "config.json")
    modes = {key: value for key, value in pooling.items() if key.startswith("pooling_mode") and value}
    return (
        modes in ({"pooling_mode": "mean"}, {"pooling_mode_mean_tokens": True})
        and config.get("model_type") in ARCHITECTURES
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and not _read_json(folder / "sentence_bert_config.json").get("do_lower_case")
        and not _read_json(folder / "config_sentence_transformers.json").get("default_prompt_name")
        and all((folder / name).is_file() for name in ("model.safetensors", "tokenizer.json"))
    )


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
