import json

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import average_precision_score

from factsum_ray import FactsumError, checkworthy
from factsum_ray.commands.evaluate_ranking import measure_order
from factsum_ray.worthiness.features import NUTRITION, measure, spelt_words
from factsum_ray.worthiness.model import BUNDLED, load_model
from factsum_ray.worthiness.supervision import claims_and_quotations


@pytest.fixture
def labelled(write, numbered):
    return write("debates/one.txt", numbered).parent


@pytest.fixture
def allowed(fact_check):
    return [
        fact_check("2015-06-30", 'Says the town "lost 500 jobs in 2014."'),
        fact_check("2019-04-01", '"Rents doubled in the town (last) year."', "Nobody here wants to talk about it"),
    ]


def test_claims_are_learnt_as_they_were_spoken_against_other_quotations(allowed, fact_check):
    repeated = fact_check("2020-01-01", "Fares rose by half.", "Well, fares rose by half")
    claims, quotations = claims_and_quotations([*allowed, repeated], seed=0)
    assert set(claims) == {
        "The town lost 500 jobs in 2014.",
        "Rents doubled in the town last year.",
        "Fares rose by half.",
    }
    assert set(quotations) == {"We look forward to a good discussion.", "Nobody here wants to talk about it."}


@pytest.mark.parametrize(("method", "option"), [("ours", "claims"), ("NW", "corpus")])
def test_no_fact_check_of_the_excluded_period_informs_a_model(method, option, labelled, allowed, fact_check, tmp_path):
    def weights(*dates):
        more = [
            fact_check(date, f"Zebras ate {at} parks.", "Zebras are simply lovely") for at, date in enumerate(dates)
        ]
        checkworthy.train(labelled, out=tmp_path / "model", method=method, **{option: allowed + more})
        return (tmp_path / "model").read_bytes()

    without = weights()
    assert weights("2015-07-01", "October 9, 2016", "2019-03-31T23:00:00", "", "2016", "01/02/2017") == without
    assert weights("2020-01-01") != without


@pytest.mark.parametrize(("method", "name"), [("N", ""), ("W", "vectors.txt"), ("NW", "GoogleNews.bin.gz")])
def test_the_published_models_are_scikit_learns_on_mean_vectors(method, name, labelled, debate, tmp_path):
    vectors = KeyedVectors(5)
    known = ["taxes", "jobs", "Thank", "thank", "the", "unemployment", "New_York"]
    vectors.add_vectors(known, 0.1 * np.random.default_rng(0).normal(size=(len(known), 5)))
    if name:
        vectors.save_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    checkworthy.train(labelled, out=tmp_path / "model", method=method, word2vec=name and tmp_path / name, seed=3)

    def vector(word):
        return next((vectors[form] for form in (word, word.lower()) if form in vectors), np.zeros(5))

    _, texts, labels = zip(*debate, strict=True)
    parts = {
        "N": measure(texts, NUTRITION),
        "W": [np.mean([*map(vector, spelt_words(item))], axis=0) for item in texts],
    }
    inputs = np.hstack([parts[letter] for letter in method])
    plain = SGDClassifier(loss="log_loss", random_state=3).fit(inputs, labels)
    rows = sorted(checkworthy.rank(labelled, model=tmp_path / "model"), key=lambda row: row["line"])
    assert [row["score"] for row in rows] == pytest.approx(plain.predict_proba(inputs)[:, 1], rel=0.01, abs=0)


def test_word2vec_trains_on_a_text_file_longer_than_any_report(labelled, write, tmp_path):
    corpus = write("corpus.txt", "We cut taxes.\n" * 6000)
    checkworthy.train(labelled, out=tmp_path / "model", method="W", corpus=corpus)
    assert set(load_model(tmp_path / "model").words) == {"We", "cut", "taxes"}


def test_training_follows_the_users_labels(write, debate, tmp_path):
    greetings = write(
        "odd.txt", "".join(f"{at}\tA\t{row[1]}\t{int('Thank' in row[1])}\n" for at, row in enumerate(debate))
    )
    assert checkworthy.train(greetings, out=tmp_path)["positives"] == 2
    assert load_model(tmp_path).claims == load_model(None).claims
    assert checkworthy.evaluate(greetings, model=tmp_path)["map"] > checkworthy.evaluate(greetings)["map"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "W"}, "needs either --word2vec"),
        ({"corpus": "x"}, "are for --method W or NW"),
        ({"method": "N", "claims": "x"}, "is for --method ours"),
        ({"method": "W", "word2vec": BUNDLED}, "not word2vec vectors"),
        ({"claims": [{"report": "It is only the news of the day."}]}, "give 0 claims"),
    ],
)
def test_training_refuses_options_that_cannot_work(options, message, labelled, tmp_path):
    with pytest.raises(FactsumError, match=message):
        checkworthy.train(labelled, out=tmp_path / "model", **options)


@pytest.mark.parametrize(("row", "message"), [("1\tA\tWe won.", "line 1 has no label"), ("1\tA\tWe won.\t0", " 1")])
def test_labels_are_needed(row, message, write, tmp_path):
    with pytest.raises(FactsumError, match=message):
        checkworthy.train(write("a.txt", row), out=tmp_path / "model")
    with pytest.raises(FactsumError, match=message):
        checkworthy.evaluate(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "this version reads: format"), ({"features": ["x"]}, "other features"), ({"scorer": 1}, "scorer")],
)
def test_a_model_of_another_version_is_refused(change, message, write, labelled):
    model = write("model.json", json.dumps(json.loads(BUNDLED.read_text()) | change))
    with pytest.raises(FactsumError, match=message):
        checkworthy.rank(labelled, model=model)


def test_the_measures_of_a_known_order():
    labels = [place in (0, 2, 7) for place in range(12)]
    assert measure_order(labels, range(12)) == pytest.approx([(1 + 2 / 3 + 3 / 8) / 3, 2 / 3, 2 / 5, 3 / 10, 3 / 50])


@given(st.lists(st.booleans(), min_size=1).filter(any), st.integers(0, 99))
def test_average_precision_is_scikit_learns(labels, seed):
    scores = np.random.default_rng(seed).random(len(labels))
    assert measure_order(labels, np.argsort(-scores))[0] == pytest.approx(average_precision_score(labels, scores))


def test_the_bundled_model_is_what_its_training_debates_give(shared_data, tmp_path):
    checkworthy.train(shared_data / "checkworthiness" / "train", out=tmp_path / "model")
    fresh, bundled = load_model(tmp_path / "model"), load_model(None)
    assert fresh.learnt_from == bundled.learnt_from
    assert np.corrcoef(fresh.scorer.weights, bundled.scorer.weights)[0, 1] > 0.999
