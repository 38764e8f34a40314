"""Loads one of the four kinds of sentence vectors."""

from factsum_ray.config import ExtractSettings
from factsum_ray.extraction.documents import SentenceVectors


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
