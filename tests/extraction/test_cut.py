import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import ExtractSettings
from factsum_ray.extraction.cut import GRID, ScoreCounts, apply_cut, count_scores, find_threshold

corpora = st.lists(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=12), min_size=1, max_size=8)


def scored(reports):
    return pa.table({"lof": pa.array(reports, pa.list_(pa.float32()))})


@given(corpora, st.floats(0, 99))
def test_the_threshold_is_the_lowest_that_cuts_no_more_than_asked(reports, percent):
    counts = sum((count_scores(scored([report])) for report in reports), ScoreCounts())
    assert counts == count_scores(scored(reports))
    threshold, scores = find_threshold(counts, percent), np.concatenate(reports)
    allowed = len(scores) * percent / 100
    assert (scores > threshold).sum() <= allowed
    assert allowed < 1 or (scores > threshold - 1 / GRID).sum() > allowed


@given(corpora, st.floats(0, 1, width=32))
def test_the_cut_drops_what_exceeds_the_threshold_but_never_everything(reports, threshold):
    kept = apply_cut(scored(reports), threshold, ExtractSettings(), 0)["kept"].to_pylist()
    assert kept == [[lof <= threshold or lof == min(report) for lof in report] for report in reports]


def test_zero_percent_cuts_nothing_in_unseen_reports():
    threshold = find_threshold(count_scores(scored([[0.5, 0.6]])), 0)
    assert apply_cut(scored([[0.5, 1.0]]), threshold, ExtractSettings(), 0)["kept"].to_pylist() == [[True, True]]
    assert find_threshold(ScoreCounts(), 13) == 1


def test_the_random_cut_drops_as_many_words_but_other_sentences():
    random = np.random.default_rng(0)
    lengths, lof = random.integers(3, 40, (30, 25)), random.random((30, 25))
    sentences = [["word " * length for length in report] for report in lengths]
    table = scored(lof.tolist()).append_column("sentences", pa.array(sentences))

    def cut(rows, seed):
        return np.array(apply_cut(rows, 0.8, ExtractSettings(cut="random"), seed)["kept"].to_pylist())

    kept = cut(table, 0)
    assert (lengths * kept).sum(axis=1) == pytest.approx((lengths * (lof <= 0.8)).sum(axis=1), abs=3)
    assert kept[lof > 0.8].mean() > 0.65
    assert np.array_equal(cut(table.slice(7, 1), 0)[0], kept[7])
    assert not np.array_equal(cut(table, 1), kept)
