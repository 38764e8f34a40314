import numpy as np
import pytest
from scipy import stats

from factsum_ray.evaluate.intervals import bootstrap_interval


def test_agrees_with_scipy_across_several_chunks():
    values = np.random.default_rng(1).exponential(size=(700, 2)) * [1, 10]
    expected = stats.bootstrap((values,), np.mean, n_resamples=3000, method="percentile", rng=2).confidence_interval
    found = bootstrap_interval(values, 3000, seed=0)
    assert found == pytest.approx(np.column_stack(expected), rel=0.01)


def test_every_column_sees_the_same_resamples():
    values = np.random.default_rng(1).normal(size=50)
    found = bootstrap_interval(np.stack([values, values + 3], axis=1), 200, seed=5)
    assert found[1] - found[0] == pytest.approx([3, 3])
    assert found[0] == pytest.approx(bootstrap_interval(values, 200, seed=5))


def test_one_row_gives_its_own_value():
    assert bootstrap_interval(np.array([[[1.0, 2.0]]]), 10, seed=0).tolist() == [[[1, 1], [2, 2]]]
