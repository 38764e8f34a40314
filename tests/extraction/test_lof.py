import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import LocalOutlierFactor

from factsum_ray.extraction.cosines import cosines
from factsum_ray.extraction.lof import normalised_lof

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(2, 40), st.integers(1, 6))
def test_equals_scikit_learn_on_distinct_vectors(seed, count, neighbours):
    vectors = np.random.default_rng(seed).normal(size=(count, 12))
    lof = -LocalOutlierFactor(min(neighbours, count - 1), metric="cosine").fit(vectors).negative_outlier_factor_
    assert normalised_lof(cosines(vectors), neighbours) == pytest.approx(1 - 1 / (1 + lof), abs=1e-8)


@given(seeds, st.lists(st.integers(0, 7), max_size=20))
def test_identical_vectors_count_once(seed, repeats):
    vectors = np.random.default_rng(seed).normal(size=(8, 12)).astype(np.float32)
    vectors[3] = 0
    rows = [*range(8), *repeats]
    assert normalised_lof(cosines(vectors[rows]), 4) == pytest.approx(normalised_lof(cosines(vectors), 4)[rows])


@given(st.lists(st.lists(st.integers(0, 1), min_size=4, max_size=4), min_size=1, max_size=20))
def test_ties_and_zero_vectors_get_moderate_scores(vectors):
    lof = normalised_lof(cosines(np.array(vectors)), 4)
    assert ((lof > 0.1) & (lof < 0.9)).all()
