"""Loads and saves standard Hugging Face models."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils import logging

from factsum_ray.errors import FactsumError
from factsum_ray.store.models import model_folder

_quiet_lock = threading.RLock()  # or one thread could restore the settings that another had changed


@contextmanager
def quietly() -> Iterator[None]:
    """Hides transformers' warnings and progress bars, and puts the user's settings back afterwards."""
    with _quiet_lock:
        logger = logging.get_logger()
        level = logger.level
        hook = logging.set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
        logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            logger.setLevel(level)
            logging.set_tqdm_hook(hook)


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
