import gzip
import json
import subprocess
import sys
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge import Rouge
from rouge_score.rouge_scorer import RougeScorer

from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.metrics import METRICS, mean_scores, score_pair

GOOGLE = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
# Few distinct words make many longest subsequences tie, and the union measures depend on which one is found.
PIECES = ["tax", "taxes", "Tax", "rose", "a", "Peña", "U.S.", "5.2%", "fell.", ". .", "it's", "\n", "ΟΔΟΣ", "."]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map(" ".join).filter(lambda text: text.strip(". \n"))


def assert_equal_to_google(reference, summary):
    lines = ["\n".join(split_sentences(text, "en")) for text in (reference, summary)]
    expected = GOOGLE.score(reference, summary) | {"rougeLsum": GOOGLE.score(*lines)["rougeLsum"]}
    assert score_pair("rouge", reference, summary) == {name: pytest.approx(tuple(expected[name])) for name in expected}


def assert_equal_to_the_rouge_package(reference, summary):
    (expected,) = Rouge().get_scores(summary, reference)
    found = score_pair("rouge-thesis", reference, summary)
    for name in "12L":
        assert found[f"rouge{name}"] == pytest.approx(
            [expected[f"rouge-{name.lower()}"][part] for part in "prf"], abs=1e-7
        )


@given(texts, texts)
def test_english_metrics_equal_their_libraries(reference, summary):
    assert_equal_to_google(reference, summary)
    assert_equal_to_the_rouge_package(reference, summary)


def test_english_metrics_equal_their_libraries_on_real_reports(shared_data):
    with gzip.open(shared_data / "politifact" / "validation.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in islice(lines, 40)]
    for row in rows:
        assert_equal_to_google(row["justification"], row["report"][:600])
        assert_equal_to_the_rouge_package(row["justification"], row["report"][:600])


def test_rouge_raw_keeps_diacritics_counts_punctuation_and_clips():
    # vláda|zvýšila|daně|,|daně|rostou|.  against  daně|daně|daně|zvysila|vláda|.
    found = score_pair("rouge-raw", "Vláda zvýšila daně, daně rostou.", "Daně daně daně zvysila VLÁDA.", "cs")
    assert found["rouge1"] == pytest.approx((4 / 6, 4 / 7, 8 / 13))
    assert found["rouge2"] == (0, 0, 0)
    assert found["rougeL"] == pytest.approx((3 / 6, 3 / 7, 6 / 13))


@pytest.mark.parametrize(("opening", "recall"), [(15, 1 / 18), (16, 0)])
def test_the_published_variant_cuts_only_the_first_sixteen_words(opening, recall):
    reference = "slovo " * opening + "ano, ne."
    assert score_pair("rouge-raw", reference, "ano", "cs")["rouge1"][1] == pytest.approx(1 / (opening + 4))
    found = score_pair("rouge-raw-published", reference, "ano", "cs")["rouge1"][1]
    assert found == pytest.approx(recall)


@given(*[st.lists(st.sampled_from("abcd"), min_size=1, max_size=90)] * 2)
def test_rouge_raw_equals_google_where_both_tokenise_alike(reference, summary):
    expected = GOOGLE.score(" ".join(reference), " ".join(summary))
    for name, score in score_pair("rouge-raw", " ".join(reference), " ".join(summary)).items():
        assert score == pytest.approx(tuple(expected[name]))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("pair", [("", "Taxes rose."), ("Taxes rose.", " \n"), ("", ""), ("...", "Taxes")])
def test_empty_texts_score_zero(metric, pair):
    assert set(score_pair(metric, *pair).values()) == {(0, 0, 0)}


@pytest.mark.parametrize("metric", METRICS)
def test_one_very_long_sentence_meets_no_recursion_limit(metric):
    text = " ".join(f"w{first}x{second}" for first, second in pairwise(range(3000)))
    assert set(score_pair(metric, text, text).values()) == {(1, 1, 1)}


def test_rouge_reasons_is_rouge_without_the_claim_and_keeps_czech_letters():
    claim, reference, summary = "Taxes fell last year.", "Records show that they rose.", "They were rising."
    texts = [f"Lee said that taxes fell last year. {text}" for text in (reference, summary)]
    assert score_pair("rouge-reasons", *texts, "en", claim) == score_pair("rouge", reference, summary)
    czech = score_pair("rouge-reasons", "Daně loni klesly. Růže", "Daně loni klesly. Ráže", "cs", "Daně loni klesly.")
    assert czech["rouge1"] == (0, 0, 0)
    rows = [(reference, reference, "en", claim), (claim, summary, "en", claim)]
    assert mean_scores("rouge-reasons", rows)["rouge1"]["f"] == 100


def test_mean_scores_are_percentages_over_documents():
    found = mean_scores("rouge-raw", iter([("a b", "a b", "cs"), ("a b c d", "a x", "en")]))
    assert found["rouge1"] == pytest.approx({"p": 75, "r": 62.5, "f": 100 * (1 + 1 / 3) / 2})


@pytest.mark.parametrize(
    ("metric", "pairs", "message"),
    [("rouge", [("Daně", "Daně", "cs")], "use 'rouge-raw"), ("bleu", [], "unknown metric"), ("rouge", [], "nothing")],
)
def test_refusals(metric, pairs, message):
    with pytest.raises(FactsumError, match=message):
        mean_scores(metric, pairs)


def test_scoring_imports_no_torch():
    code = "from factsum_ray.evaluate.metrics import *; import sys; score_pair('rouge', 'a', 'a'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "rouge_score" in loaded
    assert "torch" not in loaded
