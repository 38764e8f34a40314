"""The one pass over a report: split it, embed its sentences, and keep only what later steps need of the vectors."""

import numpy as np
import pyarrow as pa

from factsum_ray.extraction.columns import list_column, with_column
from factsum_ray.extraction.cosines import compare_sentences
from factsum_ray.extraction.documents import SentenceVectors
from factsum_ray.extraction.lof import normalised_lof

# The `features` column holds these mean or single cosines for the first sentence, then for the second, and so on.
FEATURES = ("to_claim", "to_report", "to_nearest", "to_previous", "to_opening", "to_ending")
EDGE_SENTENCES = 3


def analyse(records: pa.Table, vectors: SentenceVectors, neighbours: int) -> pa.Table:
    """Adds `sentences`, their normalised `lof`, and the `features` that the ranker reads."""
    sentences, lof, features = [], [], []
    for report_sentences, cosines in compare_sentences(records, "claim", vectors):
        sentences.append(report_sentences)
        lof.append(normalised_lof(cosines[:-1, :-1], neighbours) if report_sentences else np.empty(0))
        features.append(_features(cosines) if report_sentences else np.empty(0))
    table = with_column(records, "sentences", pa.array(sentences, pa.list_(pa.string())))
    table = with_column(table, "lof", list_column(lof, np.float32))
    return with_column(table, "features", list_column(features, np.float32))


def _features(cosines: np.ndarray) -> np.ndarray:
    others = cosines[:-1, :-1].copy()
    np.fill_diagonal(others, 0)
    return np.column_stack(
        [
            cosines[-1, :-1],
            others.mean(axis=0),
            others.max(axis=0),
            np.append(0, others.diagonal(1)),
            others[:EDGE_SENTENCES].mean(axis=0),
            others[-EDGE_SENTENCES:].mean(axis=0),
        ]
    )
