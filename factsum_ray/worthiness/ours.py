"""Fits the default model: the mean of two linear scorers, one taught by fact-checks and one by labelled debates."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from factsum_ray.transcripts.transcript import Transcript
from factsum_ray.worthiness.context import CONTEXT
from factsum_ray.worthiness.features import EVERY_GROUP, feature_names
from factsum_ray.worthiness.inference import with_context
from factsum_ray.worthiness.model import Linear

# Chosen by leaving out one training debate at a time. With so few positives, only strong penalties generalise.
CLAIMS_STRENGTH, DEBATES_STRENGTH = 30, 300  # scikit-learn's C times the rows, so that it holds for any amount of data
MEASURE_SPREAD = 0.1  # of each measure, beside a vector of length one
LEAST_SPREAD = 0.02  # a measure that hardly varies in training, as with a single speaker, must not be blown up


def fit_claims(claims: np.ndarray, quotations: np.ndarray, speech: np.ndarray) -> Linear:
    """A scorer that tells claims from quotations, given their rows from `describe`. `speech` sets the scales."""
    labels = np.repeat([1, 0], [len(claims), len(quotations)])
    return _fit(np.vstack([claims, quotations]), labels, _scale(speech, speech.shape[1]), CLAIMS_STRENGTH)


def fit_debates(inputs: np.ndarray, labels: np.ndarray, vector_end: int) -> Linear:
    """A scorer fitted to labelled sentences. The columns from `vector_end` on are context."""
    return _fit(inputs, labels, _scale(inputs, vector_end), DEBATES_STRENGTH)


def fit_scorer(transcripts: Sequence[Transcript], described: Sequence[np.ndarray], claims: Linear) -> Linear:
    inputs = np.vstack([with_context(*pair, claims) for pair in zip(transcripts, described, strict=True)])
    labels = np.concatenate([transcript.labels for transcript in transcripts])
    debates = fit_debates(inputs, labels, len(claims.weights))
    centred = inputs - debates.centre
    both = np.array([debates.weights, np.pad(claims.weights, (0, len(CONTEXT)))])
    weights = (both / _spread(centred @ both.T)[:, None]).mean(axis=0)
    # Stretched and shifted so that a score is the share of such sentences that were worth checking.
    scale = LogisticRegression().fit((centred @ weights)[:, None], labels)
    return Linear.of(np.array(debates.centre), weights * scale.coef_[0, 0], scale.intercept_[0])


def _scale(inputs: np.ndarray, vector_end: int) -> np.ndarray:
    scale = MEASURE_SPREAD / _spread(inputs)
    scale[len(feature_names(EVERY_GROUP)) : vector_end] = 1
    return scale


def _fit(inputs: np.ndarray, labels: np.ndarray, scale: np.ndarray, strength: float) -> Linear:
    centre = inputs.mean(axis=0)
    model = LogisticRegression(C=strength / len(inputs), class_weight="balanced", tol=1e-6, max_iter=1000)
    model.fit((inputs - centre) * scale, labels)
    return Linear.of(centre, model.coef_[0] * scale, model.intercept_[0])


def _spread(columns: np.ndarray) -> np.ndarray:
    return np.maximum(columns.std(axis=0), LEAST_SPREAD)
