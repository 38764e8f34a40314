"""A sequence classifier that says whether a premise entails a sentence. Importing this module imports torch."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pickle import UnpicklingError

import numpy as np
import torch
import transformers
from safetensors import SafetensorError

from factsum_ray.errors import FactsumError
from factsum_ray.extraction.pretrained import knows_language, plain_tokenizer
from factsum_ray.hardware import pick_device
from factsum_ray.quiet import quietly
from factsum_ray.store.models import model_folder

MAX_TOKENS = 512
BATCH_ROWS = {"cpu": 8, "cuda": 128}

_ENTAILED = re.compile(r"entail|support|consistent|faithful|factual|grounded|yes|true", re.IGNORECASE)
_NEUTRAL = re.compile(r"neutral|not.enough|nei$", re.IGNORECASE)


class EntailmentModel:
    @quietly()
    def __init__(self, name: str) -> None:
        try:
            folder = model_folder(name)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
                folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
            if loading["missing_keys"]:  # transformers would go on with a random head
                raise ValueError("it has no trained classification head")
            self._entailed, self._neutral = label_places(model.config.id2label)
        except (FactsumError, OSError, ValueError, UnpicklingError, SafetensorError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise FactsumError(
                f"cannot use {name} to check entailment: {cause}. "
                "Name an entailment model with check.model=NAME, or check words only with check.model=null"
            ) from None
        self._model = model.to(pick_device()).eval()
        self._reads: dict[str, bool] = {}

    def reads(self, language: str) -> bool:
        """Whether the model's vocabulary was made for this language."""
        if language not in self._reads:
            tokenizer = plain_tokenizer(self._tokenizer.backend_tokenizer.to_str())
            self._reads[language] = knows_language(tokenizer, language)
        return self._reads[language]

    @quietly()
    @torch.inference_mode()
    def judge(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """For each (premise, sentence), the chances of "entailed" and of "neutral". A two-class head has no neutral."""
        device, limit = self._model.device, min(MAX_TOKENS, self._tokenizer.model_max_length)
        order = sorted(range(len(pairs)), key=lambda place: sum(map(len, pairs[place])))  # so that batches pad little
        chances = np.zeros((len(pairs), 2))
        for start in range(0, len(order), BATCH_ROWS[device.type]):
            places = order[start : start + BATCH_ROWS[device.type]]
            premises, sentences = ([pairs[place][side] for place in places] for side in (0, 1))
            inputs = self._tokenizer(
                premises, sentences, padding=True, truncation=True, max_length=limit, return_tensors="pt"
            )
            logits = self._model(**inputs.to(device)).logits
            by_label = (logits.softmax(-1) if logits.shape[-1] > 1 else logits.sigmoid()).cpu().numpy()
            chances[places, 0] = by_label[:, self._entailed]
            if self._neutral is not None:
                chances[places, 1] = by_label[:, self._neutral]
        return chances


@lru_cache(maxsize=1)
def load_entailment(name: str) -> EntailmentModel:
    """The model, loaded once in a process."""
    return EntailmentModel(name)


def label_places(labels: Mapping[int, str]) -> tuple[int, int | None]:
    """The outputs for "entailed" and, if there is one, "neutral". Of two unnamed outputs, the second is "entailed"."""
    entailed = [place for place, label in labels.items() if _ENTAILED.match(label)]
    if not entailed and len(labels) <= 2 and all(re.fullmatch(r"(?:LABEL_)?\d", label) for label in labels.values()):
        entailed = [len(labels) - 1]
    if len(entailed) != 1:
        raise ValueError(f"its labels ({', '.join(list(labels.values())[:5])}) do not say which one means entailment")
    return entailed[0], next((place for place, label in labels.items() if _NEUTRAL.match(label)), None)
