"""Fits the published model (Ullah 2020): nutritional labels (N), mean word2vec (W) or both, by SGD with log loss."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from sklearn.linear_model import SGDClassifier

from factsum_ray.arguments import Place
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location
from factsum_ray.transcripts.transcript import Transcript, census
from factsum_ray.worthiness.features import feature_names, measure, spelt_words
from factsum_ray.worthiness.inference import GROUPS, mean_of_words
from factsum_ray.worthiness.model import Linear, Published, rounded

DIMENSIONS = 300  # as in the GoogleNews vectors
LEAST_USES = 2


def load_word2vec(path: Place) -> KeyedVectors:
    """The vectors in a word2vec file: binary if named .bin or .bin.gz, else text. gensim's pickles are not read."""
    file = Location.of(path)
    if not file.exists() or file.is_folder():
        raise FactsumError(f"{file}: no such file")
    with TemporaryDirectory() as scratch:
        if file.is_remote:
            file.copy_to(Location.of(scratch) / file.name)
        try:
            local = str(Path(scratch, file.name)) if file.is_remote else file.path
            return KeyedVectors.load_word2vec_format(local, binary=file.name.removesuffix(".gz").endswith(".bin"))
        except (ValueError, EOFError, OSError, zlib.error) as error:
            raise FactsumError(f"{file}: not word2vec vectors (binary if named .bin, else text): {error}") from None


def train_word2vec(paragraphs: Iterable[str], seed: int) -> KeyedVectors:
    with TemporaryDirectory() as scratch:
        corpus = Path(scratch, "words.txt")  # gensim reads it once an epoch, so no corpus has to fit in memory
        with corpus.open("w", encoding="utf-8") as file:
            file.writelines(" ".join(spelt_words(paragraph)) + "\n" for paragraph in paragraphs if paragraph)
        # One thread, because with more the same seed gives other vectors.
        model = Word2Vec(vector_size=DIMENSIONS, min_count=LEAST_USES, seed=seed, workers=1)
        model.build_vocab(corpus_file=str(corpus))
        if not len(model.wv):
            raise FactsumError("the corpus leaves too little text to train word2vec on")
        model.train(corpus_file=str(corpus), total_words=model.corpus_total_words, epochs=model.epochs)
    return model.wv


def fit_published(transcripts: Sequence[Transcript], method: Any, vectors: KeyedVectors | None, seed: int) -> Published:
    texts = [text for transcript in transcripts for text in transcript.texts]
    measures = measure(texts, GROUPS[method])
    means = mean_of_words(texts, vectors, np.zeros(vectors.vector_size)) if vectors else np.empty((len(texts), 0))
    labels = np.concatenate([transcript.labels for transcript in transcripts])
    fitted = SGDClassifier(loss="log_loss", random_state=seed).fit(np.hstack([measures, means]), labels)
    of_measures, of_vector = np.split(fitted.coef_[0], [measures.shape[1]])
    words = zip(vectors.index_to_key, vectors.vectors @ of_vector.astype(np.float32), strict=True) if vectors else ()
    centre, weights = np.append(measures.mean(axis=0), means.mean(axis=0) @ of_vector), np.append(of_measures, 1)
    return Published(
        method=method,
        features=feature_names(GROUPS[method]),
        scorer=Linear.of(centre, weights, fitted.intercept_[0] + centre @ weights),
        words={word: rounded(value) for word, value in words if "_" not in word},  # no phrase is ever looked up
        learnt_from=census(transcripts),
    )
