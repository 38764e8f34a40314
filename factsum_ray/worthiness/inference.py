"""From transcripts to a model's inputs, and from those to scores and reasons."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from factsum_ray.errors import FactsumError
from factsum_ray.transcripts.transcript import Ranking, Transcript
from factsum_ray.worthiness.context import CONTEXT, context
from factsum_ray.worthiness.features import (
    EVERY_GROUP,
    MEASURED_CHARACTERS,
    NUTRITION,
    Group,
    feature_names,
    measure,
    spelt_words,
)
from factsum_ray.worthiness.model import Linear, Model, Ours
from factsum_ray.worthiness.reasons import MEANING, reasons

if TYPE_CHECKING:
    from factsum_ray.extraction.pretrained import Encoder

GROUPS: Mapping[str, Sequence[Group]] = {"ours": EVERY_GROUP, "N": NUTRITION, "W": (), "NW": NUTRITION}
_HOSTING = [feature_names(EVERY_GROUP).index(name) for name in ("question", "courtesy")]


@cache
def _encoder(embedder: str) -> "Encoder":
    from factsum_ray.extraction.sbert import load_sbert  # the published models need no torch

    return load_sbert(embedder, "auto")


def describe(groups: Sequence[Sequence[str]], embedder: str) -> list[np.ndarray]:
    """For each group of sentences a matrix, whose rows are the measures and then the unit vector."""
    texts = [text[:MEASURED_CHARACTERS] for group in groups for text in group]
    vectors = _encoder(embedder).encode([texts])
    rows = np.hstack([measure(texts, EVERY_GROUP), vectors / np.linalg.norm(vectors, axis=1, keepdims=True)])
    return np.split(rows, np.cumsum([len(group) for group in groups])[:-1])


def with_context(transcript: Transcript, described: np.ndarray, claims: Linear) -> np.ndarray:
    speakers = [sentence.speaker for sentence in transcript.sentences]
    return np.hstack([described, context(speakers, claims(described), described[:, _HOSTING].max(axis=1))])


def mean_of_words(texts: Sequence[str], values: Mapping[str, Any], zero: Any) -> np.ndarray:
    """For each text the mean of its words' values, where an unknown word counts as zero."""
    means = []
    for text in texts:
        words = spelt_words(text)
        known = (values[form] for word in words if (form := word if word in values else word.lower()) in values)
        means.append(sum(known, zero) / max(len(words), 1))
    return np.array(means)


def score_transcripts(model: Model, top: int, transcripts: Sequence[Transcript]) -> list[Ranking]:
    """Each transcript's ranking, with reasons for its `top` sentences. Transcripts do not affect each other."""
    if model.features != feature_names(GROUPS[model.method]):
        raise FactsumError("the model was trained on other features than this version measures: train it again")
    return [
        _ranking(model, top, transcript, inputs)
        for transcript, inputs in zip(transcripts, _inputs(model, transcripts), strict=True)
    ]


def _inputs(model: Model, transcripts: Sequence[Transcript]) -> list[np.ndarray]:
    groups = [transcript.texts for transcript in transcripts]
    if isinstance(model, Ours):
        described = describe(groups, model.embedder)
        return [with_context(*pair, model.claims) for pair in zip(transcripts, described, strict=True)]
    return [
        np.column_stack([measure(texts, GROUPS[model.method]), mean_of_words(texts, model.words, 0.0)])
        for texts in groups
    ]


def _ranking(model: Model, top: int, transcript: Transcript, inputs: np.ndarray) -> Ranking:
    log_odds = model.scorer(inputs)
    order = np.argsort(-log_odds, kind="stable").tolist()
    surroundings = CONTEXT if isinstance(model, Ours) else ()
    names = [*model.features, *[MEANING] * (inputs.shape[1] - len(model.features) - len(surroundings)), *surroundings]
    best = inputs[order[:top]]
    explained = [
        reasons(transcript.sentences[place].text, names, contributions, above)
        for place, contributions, above in zip(
            order, model.scorer.contributions(best), best > model.scorer.centre, strict=False
        )
    ]
    return Ranking(expit(log_odds).tolist(), order, explained)
