"""What Sentence-BERT and static vectors share: finding a model's files, tokenising, and checking its language."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer

from factsum_ray.corpus.languages import get_language
from factsum_ray.errors import FactsumError
from factsum_ray.extraction.documents import Document

KNOWN_SHARE = 0.7  # for Czech against English, English-only vocabularies reach 0.4 and multilingual ones 1
KNOWN_WORDS = 300_000  # some 100 MB


class Encoder(Protocol):
    @property
    def tokenizer(self) -> Tokenizer | None:
        """None for the few models that split text in Python."""

    def encode(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        """A row for each text, in order. A group's rows are the same to the last bit whatever the other groups."""


class PretrainedVectors:
    def __init__(self, encoder: Encoder, model: str) -> None:
        self.encoder = encoder
        self.model = model

    def embed(self, documents: Sequence[Document]) -> Iterator[np.ndarray]:
        if not documents:
            return iter(())
        for language in {document.language for document in documents}:
            self._check_language(language)
        groups = [[*document.sentences, document.query] for document in documents]
        matrices = np.split(self.encoder.encode(groups), np.cumsum([len(group) for group in groups])[:-1])
        for matrix, document in zip(matrices, documents, strict=True):
            if not document.query:
                matrix[-1] = 0
        return iter(matrices)

    def _check_language(self, code: str) -> None:
        if (tokenizer := self.encoder.tokenizer) is None:
            return
        if not knows_language(tokenizer, code):
            raise FactsumError(
                f"the embedder {self.model} does not know the language '{code}': "
                f"set extract.model={get_language(code).embedder}, or extract.vectors=tfidf"
            )


def knows_language(tokenizer: Tokenizer, code: str) -> bool:
    """Whether the vocabulary holds the language's commonest words whole. It splits those of languages it never saw."""
    return _whole_stop_words(tokenizer, code) >= KNOWN_SHARE * _whole_stop_words(tokenizer, "en")


def _whole_stop_words(tokenizer: Tokenizer, code: str) -> float:
    _, lengths = tokenise(tokenizer, list(get_language(code).stop_words))
    return float(np.mean(lengths == 1))


def tokenise(
    tokenizer: Tokenizer, texts: Sequence[str], known: dict[str, list[int]] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """All token ids end to end, and how many each text has. `known` carries words' tokens from call to call."""
    words = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
    coded = words.flatten().dictionary_encode()
    distinct, known = coded.dictionary.to_pylist(), {} if known is None else known
    new = [word for word in distinct if word not in known]
    encodings = tokenizer.encode_batch_fast(new, add_special_tokens=False)
    known.update(zip(new, (encoding.ids for encoding in encodings), strict=True))
    pieces = pa.array([known[word] for word in distinct], pa.large_list(pa.int32())).take(coded.indices)
    while len(known) > KNOWN_WORDS:
        known.popitem()  # the latest, since common words are met first
    return pieces.flatten().to_numpy(), np.diff(pieces.offsets.to_numpy()[words.offsets.to_numpy()])


def plain_tokenizer(definition: str) -> Tokenizer:
    """The tokenizer of a `tokenizer.json`, without the padding and truncation that it was saved with."""
    tokenizer = Tokenizer.from_str(definition)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
