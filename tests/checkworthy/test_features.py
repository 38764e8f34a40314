import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.worthiness.context import context
from factsum_ray.worthiness.features import EVERY_GROUP, feature_names, measure, topics

NAMES = feature_names(EVERY_GROUP)
# For each feature, a sentence that has more of it and one that has less.
PAIRS = {
    "names": ("We met Ada Quill in Ashby.", "We met Ada Quill in town."),
    "numbers": ("We built 1,200 homes and six parks.", "We built one home."),
    "past tense": ("They closed the mill.", "They close the mill."),
    "comparison": ("It is the largest port.", "It is a large port."),
    "nouns": ("Farms need water.", "They need it."),
    "pronouns": ("They need it.", "Farms need water."),
    "modals": ("We should go.", "We go."),
    "subjectivity": ("It is a wonderful plan.", "It is a plan."),
    "positive": ("We love this town.", "We left this town."),
    "negative": ("It is a disaster.", "It is a bridge."),
    "intensity": ("It is a horrible, tragic disaster!", "It is a problem."),
    "topics": ("Abortion and guns divide us.", "Guns and firearms divide us."),
    "rare terms": ("It needs amortization.", "It needs money."),
    "compounds": ("The health insurance market is big.", "The market is big."),
    "length": ("We all went to the town.", "We went."),
    "ARI": ("Municipal authorities underestimated expenditure.", "The cat sat down."),
    "LIX": ("Municipal authorities underestimated expenditure.", "The cat sat down."),
    "amount": ("It costs $5.", "It costs a lot."),
    "time": ("It opened in 2019.", "It opened in Ashby."),
    "change": ("Rents doubled.", "Rents exist."),
    "absolute": ("Everyone knows.", "Some know."),
    "negation": ("She didn’t go.", "She did go."),
    "attribution": ("He said so.", "He did so."),
    "record": ("She voted for it.", "She looked for it."),
    "intention": ("We're going to win.", "They won."),
    "opinion": ("I really think so.", "It is so."),
    "courtesy": ("Thank you.", "Not you."),
    "first person": ("I left.", "It left."),
    "third person": ("She left.", "We left."),
    "question": ('Did you say "no?"', "You did."),
}


def measured(text):
    return dict(zip(NAMES, measure([text], EVERY_GROUP)[0], strict=True))


@pytest.mark.parametrize("name", NAMES)
def test_each_feature_measures_what_it_is_named_for(name):
    more, less = PAIRS[name]
    assert measured(more)[name] > measured(less)[name]


def test_readability_follows_the_published_formulas():
    found = measured("Several families visited the old harbour.")  # 6 words, 35 letters, 4 long words
    assert found["ARI"] == pytest.approx(4.71 * 35 / 6 + 0.5 * 6 - 21.43)
    assert found["LIX"] == pytest.approx(6 + 100 * 4 / 6)


def test_capitals_make_no_names_and_topics_are_whole_words():
    assert measured("WE CUT THE BUDGET.") == measured("We cut the budget.")
    assert topics("The taxi has begun to warm.") == []
    assert topics("Tariffs are Taxes.") == ["taxes", "trade"]


@given(st.text())
def test_any_text_has_finite_measures(text):
    assert np.isfinite(measure([text], EVERY_GROUP)).all()


def test_context_reads_only_a_speakers_own_neighbours_and_finds_the_host():
    scores = np.array([0.0, 4, 8, 0])
    before, after, passage, host = context(["Host", "A", "A", "HOST"], scores, np.array([1.0, 0, 0, 1])).T
    assert before.tolist() == [3, 3, 4, 3]
    assert after.tolist() == [3, 8, 3, 3]
    assert passage == pytest.approx((12 - scores + 7 * 3) / 10)
    assert host[0] == host[3] > host[1] == host[2]
