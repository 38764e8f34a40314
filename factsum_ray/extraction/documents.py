"""What a vectoriser takes and gives."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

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
