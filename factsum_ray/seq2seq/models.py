"""Loads and saves standard Hugging Face models."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from factsum_ray.errors import FactsumError
from factsum_ray.quiet import quietly
from factsum_ray.store.models import model_folder


@quietly()
def load_config(name: str) -> Any:
    try:
        config = AutoConfig.from_pretrained(model_folder(name), trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise FactsumError(f"cannot load the model {name}: {error}") from None
    if not config.is_encoder_decoder:
        raise FactsumError(f"{name} is not a sequence-to-sequence model such as T5, mT5 or BART")
    return config


@quietly()
def load_model(name: str, device: torch.device, dropout: float | None = None) -> Any:
    """The model in fp32. Only `from_pretrained` is sure to keep the separate output layer of Flan-T5 and mT5."""
    config = load_config(name)
    for setting in ("dropout_rate", "dropout"):
        if dropout is not None and hasattr(config, setting):
            setattr(config, setting, dropout)
    try:
        model = AutoModelForSeq2SeqLM.from_pretrained(
            model_folder(name), config=config, dtype=torch.float32, trust_remote_code=False
        )
    except (OSError, UnpicklingError, SafetensorError) as error:
        raise FactsumError(f"cannot load the model {name}: {str(error).partition('. ')[0]}") from None
    return model.to(device)


@quietly()
def load_tokenizer(name: str) -> Any:
    return AutoTokenizer.from_pretrained(model_folder(name), trust_remote_code=False)


@quietly()
def save_model(model: Any, tokenizer: Any, folder: Path) -> None:
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
