"""Vectors fitted to each report's own lemmas: TF-IDF and Doc2Vec."""

from collections.abc import Iterator, Sequence

import numpy as np

from factsum_ray.corpus.words import lemmas
from factsum_ray.extract.seeding import text_seed
from factsum_ray.extract.vectors import Passage

DOC2VEC_DIMENSIONS = 64


class TfidfVectors:
    def embed(self, passages: Sequence[Passage]) -> Iterator[np.ndarray]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        for passage in passages:
            terms = _lemmatise(passage)
            if any(terms[:-1]):
                yield TfidfVectorizer(analyzer=list).fit(terms[:-1]).transform(terms).toarray()
            else:
                yield np.zeros((len(terms), 1))


class Doc2VecVectors:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def embed(self, passages: Sequence[Passage]) -> Iterator[np.ndarray]:
        return map(self._fit, passages)

    def _fit(self, passage: Passage) -> np.ndarray:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

        *sentences, query = map(tuple, _lemmatise(passage))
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
            seed=text_seed(" ".join(passage.sentences), self.seed) // 2,  # gensim adds to it within 32 bits
        )
        for row, sentence in enumerate(sentences):
            if sentence:
                vectors[row] = model.dv[tags[sentence]]
        # Not `infer_vector`: it starts from Python's string hash, which differs between processes.
        if query:
            vectors[-1] = model.wv.get_mean_vector(query)
        return vectors


def _lemmatise(passage: Passage) -> list[list[str]]:
    return [lemmas(text, passage.language) for text in (*passage.sentences, passage.query)]
