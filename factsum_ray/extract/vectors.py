"""Sentence vectors: four ways to make them, behind one interface."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from factsum_ray.config import ExtractSettings


class Passage(NamedTuple):
    sentences: Sequence[str]
    query: str  # what the sentences are compared with: the claim, or the justification
    language: str


class SentenceVectors(Protocol):
    def embed(self, passages: Sequence[Passage]) -> Iterator[np.ndarray]:
        """A matrix for each passage: a row a sentence, then one for the query. It depends on no other passage."""


def load_vectors(settings: ExtractSettings, seed: int) -> SentenceVectors:
    """The vectoriser that the settings name. Each one imports only the libraries that it needs."""
    if settings.vectors in ("tfidf", "doc2vec"):
        from factsum_ray.extract.fitted import Doc2VecVectors, TfidfVectors

        return TfidfVectors() if settings.vectors == "tfidf" else Doc2VecVectors(seed)

    from factsum_ray.extract.pretrained import PretrainedVectors

    if settings.vectors == "static":
        from factsum_ray.extract.static import load_static

        return PretrainedVectors(load_static(settings.model, settings.precision), settings.model)

    from factsum_ray.extract.sbert import load_sbert

    return PretrainedVectors(load_sbert(settings.model, settings.precision), settings.model)


def cosines(vectors: np.ndarray) -> np.ndarray:
    """The cosine of every pair of rows; 0 where either is a zero vector."""
    precise = vectors.astype(np.float64)
    products = precise @ precise.T
    lengths = np.sqrt(products.diagonal()).clip(min=1e-30)
    # Rounding keeps a tie a tie, in whichever order the linear algebra library adds.
    return (products / np.outer(lengths, lengths)).round(12)
