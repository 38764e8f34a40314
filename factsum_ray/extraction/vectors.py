"""Sentence vectors: four ways to make them, behind one interface."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

from factsum_ray.config import ExtractSettings

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Matrix: TypeAlias = "np.ndarray | csr_matrix"


class Document(NamedTuple):
    sentences: list[str]
    query: str  # what the sentences are compared with: the claim, or the justification
    language: str


class SentenceVectors(Protocol):
    def embed(self, documents: Sequence[Document]) -> Iterator[Matrix]:
        """A matrix for each document: a row a sentence, then one for the query. It depends on no other document."""


def load_vectors(settings: ExtractSettings, seed: int) -> SentenceVectors:
    """The vectoriser that the settings name. Each one imports only the libraries that it needs."""
    if settings.vectors in ("tfidf", "doc2vec"):
        from factsum_ray.extraction.fitted import Doc2VecVectors, TfidfVectors

        return TfidfVectors() if settings.vectors == "tfidf" else Doc2VecVectors(seed)

    from factsum_ray.extraction.pretrained import PretrainedVectors

    if settings.vectors == "static":
        from factsum_ray.extraction.static import load_static

        return PretrainedVectors(load_static(settings.model, settings.precision), settings.model)

    from factsum_ray.extraction.sbert import load_sbert

    return PretrainedVectors(load_sbert(settings.model, settings.precision), settings.model)
