"""Text to tokens and back, with the `tokenizers` library alone: importing transformers takes a worker seconds."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from factsum_ray.corpus.languages import get_language
from factsum_ray.errors import FactsumError
from factsum_ray.extraction.pretrained import plain_tokenizer, tokenise
from factsum_ray.seq2seq.spelling import Spelling
from factsum_ray.store.location import Location

SENTINEL = re.compile(r"<extra_id_\d+>")


class Vocabulary:
    def __init__(self, tokenizer_json: str) -> None:
        self.tokenizer = plain_tokenizer(tokenizer_json)
        definition = json.loads(tokenizer_json)
        model = definition["model"]
        # T5's and mT5's cut at spaces first, so a word has the same tokens wherever it stands.
        self.word_by_word = "WhitespaceSplit" in json.dumps(definition.get("pre_tokenizer"))
        self.known: dict[str, list[int]] = {}
        self.unknown = model.get("unk_id", self.tokenizer.token_to_id(model.get("unk_token") or ""))
        # mT5's sentinels are ordinary pieces of its vocabulary.
        self.special = sorted(
            {number for number, token in self.tokenizer.get_added_tokens_decoder().items() if token.special}
            | {number for token, number in self.tokenizer.get_vocab().items() if SENTINEL.search(token)}
        )
        self.is_text = np.ones(self.tokenizer.get_vocab_size(), bool)
        self.is_text[self.special] = False
        probe = self.tokenizer.encode("a")
        text = np.flatnonzero(np.array(probe.special_tokens_mask) == 0)
        self.opening = np.array(probe.ids[: text[0]], np.int32)
        self.closing = np.array(probe.ids[text[-1] + 1 :], np.int32)
        self.spelling = Spelling(lambda letter: self.unknown not in self.tokenizer.encode(letter).ids)

    @staticmethod
    @lru_cache(maxsize=1)  # several stages of one process share it, and mT5's takes seconds to load
    def load(file: Location) -> "Vocabulary":
        return Vocabulary(file.read_bytes().decode())

    def require_language(self, code: str, model_name: str) -> None:
        language = get_language(code)
        if missing := [letter for letter in language.letters if not self.spelling.knows(letter)]:
            raise FactsumError(
                f"{model_name} cannot write {language.name}: its vocabulary lacks {' '.join(missing[:8])}. "
                "Choose a multilingual model, such as train.model=google/mt5-base"
            )

    def encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Tokens that can be joined into longer texts. A "</s>" in a report never becomes the token that ends it."""
        inputs = [f" {self.spelling.fold(text)}" if text else "" for text in texts]
        if self.word_by_word and inputs:
            ids, lengths = tokenise(self.tokenizer, inputs, self.known)
            arrays = np.split(ids, lengths.cumsum()[:-1])
        else:
            encodings = self.tokenizer.encode_batch_fast(inputs, add_special_tokens=False)
            arrays = [np.array(encoding.ids, np.int32) for encoding in encodings]
        return [tokens[self.is_text[tokens]] for tokens in arrays]

    def decode(self, hypotheses: Sequence[Sequence[int]], source: str) -> list[str]:
        """Texts whose names are spelt as in `source`."""
        restore = self.spelling.restorer(source)
        texts = self.tokenizer.decode_batch(hypotheses, skip_special_tokens=True)
        return [restore(" ".join(SENTINEL.sub("", text).split())) for text in texts]

    def never_written(self, model_tokens: int) -> tuple[int, ...]:
        """Sentinels, padding, the unknown token, and the model's spare outputs that stand for nothing."""
        allowed = {*self.opening, *self.closing}
        unused = range(len(self.is_text), model_tokens)
        return tuple(token for token in (*self.special, *unused) if token not in allowed and token < model_tokens)
