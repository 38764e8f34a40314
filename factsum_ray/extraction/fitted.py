"""Vectors fitted to each report's own lemmas: TF-IDF and Doc2Vec."""

from collections.abc import Iterator, Sequence

import numpy as np

from factsum_ray.corpus.words import lemmas
from factsum_ray.extraction.documents import Document, Matrix
from factsum_ray.extraction.seeding import text_seed

DOC2VEC_DIMENSIONS = 64


class TfidfVectors:
    def embed(self, documents: Sequence[Document]) -> Iterator[Matrix]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        for document in documents:
            terms = _lemmatise(document)
            if any(terms[:-1]):
                yield TfidfVectorizer(analyzer=list).fit(terms[:-1]).transform(terms)
            else:
                yield np.zeros((len(terms), 1))


class Doc2VecVectors:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def embed(self, documents: Sequence[Document]) -> Iterator[Matrix]:
        return map(self._fit, documents)

    def _fit(self, document: Document) -> np.ndarray:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

        *sentences, query = map(tuple, _lemmatise(document))
        vectors = np.zeros((len(sentences) + 1, DOC2VEC_DIMENSIONS), np.float32)
        # Identical sentences share a tag, and so a vector.
        tags = {sentence: tag for tag, sentence in enumerate(dict.fromkeys(filter(None, sentences)))}
        if not tags:
            return vectors
        model = Doc2Vec(
            [TaggedDocument(list(sentence), [tag]) for sentence, tag in tags.items()],
            vector_size=DOC2VEC_DIMENSIONS,
            window=5,
            epochs=5,
            min_count=1,
            workers=1,  # more threads would race
            seed=text_seed(" ".join(document.sentences), self.seed) // 2,  # gensim adds to it within 32 bits
        )
        for row, sentence in enumerate(sentences):
            if sentence:
                vectors[row] = model.dv[tags[sentence]]
        # Not `infer_vector`: it starts from Python's string hash, which differs between processes.
        if query:
            vectors[-1] = model.wv.get_mean_vector(query)
        return vectors


def _lemmatise(document: Document) -> list[list[str]]:
    return [lemmas(text, document.language) for text in (*document.sentences, document.query)]
