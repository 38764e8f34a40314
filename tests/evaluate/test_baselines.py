import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from factsum_ray.evaluate.baselines import BASELINES, baseline_summaries, textrank

REPORT = [
    "Rain fell overnight.",
    "Budget cuts hit schools.",
    "Budget cuts hit bridges and hospitals.",
    "Hospitals reported cuts.",
    "Bridges collapsed yesterday.",
]


def test_each_rule_picks_its_sentence():
    found = baseline_summaries(REPORT, "A bridge collapsed yesterday", "en", 1, seed=0)
    assert found["first-sentences"] == REPORT[0]
    assert found["last-sentences"] == REPORT[-1]
    assert found["textrank"] == REPORT[2]
    plain, biased = textrank(REPORT, "A bridge collapsed yesterday", "en")
    assert biased[4] > 2 * plain[4]


@pytest.mark.parametrize(("budget", "count"), [(1, 1), (4, 1), (5, 2), (9, 2), (10, 3), (999, 5)])
def test_length_is_the_nearest_to_the_budget(budget, count):
    assert baseline_summaries(REPORT, "", "en", budget, 0)["first-sentences"] == " ".join(REPORT[:count])


def test_random_sentences_follow_the_text_and_the_seed():
    drawn = [baseline_summaries(REPORT, "", "en", 7, seed)["random-sentences"] for seed in [*range(8), 0]]
    assert drawn[0] == drawn[-1]
    assert len(set(drawn)) > 3


sentences = st.lists(st.sampled_from(["tax", "jobs", "wages", "bridge", "school", "?"]), min_size=1).map(" ".join)


@given(st.lists(sentences, min_size=1, max_size=12), sentences)
def test_textrank_solves_the_pagerank_equations_of_scikit_learns_cosines(report, claim):
    report = [*report, "tax"]
    vectors = TfidfVectorizer().fit_transform([*report, claim]).toarray()
    cosines = vectors[:-1] @ vectors[:-1].T
    np.fill_diagonal(cosines, 0)
    likeness = vectors[:-1] @ vectors[-1]
    everywhere = np.ones(len(report))
    restarts = [everywhere, likeness if likeness.any() else everywhere]
    for found, restart in zip(textrank(report, claim, "en"), restarts, strict=True):
        expected = np.linalg.solve(np.eye(len(report)) - 0.85 * cosines / cosines.sum(axis=0).clip(1e-9), restart)
        assert found == pytest.approx(expected / expected.sum(), abs=1e-5)


@pytest.mark.parametrize("report", [[], ["…"], ["The."] * 3, ["Daně rostou."]])
def test_reports_with_nothing_to_rank(report):
    assert baseline_summaries(report, "", "cs", 80, 0) == dict.fromkeys(BASELINES, " ".join(report))
