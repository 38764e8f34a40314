"""Splits reports into sentences, and compares those with each other."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.extraction.documents import Document, Matrix, SentenceVectors

REPORTS_AT_ONCE = 512


def compare_sentences(
    records: pa.Table, query_column: str, vectors: SentenceVectors
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each report's sentences, and their cosines. The last row and column are the query's."""
    for start in range(0, records.num_rows, REPORTS_AT_ONCE):
        rows = records.slice(start, REPORTS_AT_ONCE).select(["report", query_column, "language"]).to_pylist()
        documents = [
            Document(split_sentences(row["report"], row["language"]), row[query_column], row["language"])
            for row in rows
        ]
        for document, matrix in zip(documents, vectors.embed(documents), strict=True):
            yield document.sentences, cosines(matrix)


def cosines(vectors: Matrix) -> np.ndarray:
    """The cosine of every pair of rows; 0 where either is a zero vector."""
    precise = vectors.astype(np.float64)
    products = precise @ precise.T
    if not isinstance(products, np.ndarray):
        products = products.toarray()
    lengths = np.sqrt(products.diagonal()).clip(min=1e-30)
    products /= np.outer(lengths, lengths)
    # Rounding keeps a tie a tie, in whichever order the linear algebra library adds.
    return products.round(12, out=products)
