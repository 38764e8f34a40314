import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from factsum_ray.evaluate import leaning as module
from factsum_ray.evaluate.leaning import leaning, terms, train_leaning

RECORD = {"claim": "Taxes fell.", "speaker": "Ann Lee", "language": "en"}


def test_the_stored_arrays_predict_as_scikit_learn_does(tmp_path, monkeypatch, request):
    generator = np.random.default_rng(0)
    texts = [" ".join(generator.choice(["no", "close", "data", "fake", "right"], 4)) for _ in range(80)]
    examples, labels = [terms(text, RECORD) for text in texts], ["fake" not in text for text in texts]
    np.savez(tmp_path / "leaning.npz", **train_leaning(examples, labels))
    monkeypatch.setattr(module, "BUNDLED", tmp_path / "leaning.npz")
    module._bundled.cache_clear()
    request.addfinalizer(module._bundled.cache_clear)
    features = TfidfVectorizer(analyzer=list, min_df=5).fit_transform(examples)
    expected = LogisticRegression(C=4, class_weight="balanced").fit(features, labels).predict_proba(features)[:, 1]
    assert [leaning(text, RECORD) for text in texts] == pytest.approx(expected, abs=2e-3)


def test_names_do_not_sway_it_and_it_reads_english_only():
    reasons = "There is no evidence that {} said that."
    assert leaning(reasons.format("Trump"), RECORD) == leaning(reasons.format("Obama"), RECORD) < 0.2
    assert leaning("Federal data shows that the figure is correct.", RECORD) > 0.7
    assert leaning("Není to pravda.", RECORD | {"language": "cs"}) is None
