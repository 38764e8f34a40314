from itertools import islice

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import DataSettings, ExtractSettings
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.reasons import reasons_of
from factsum_ray.corpus.record import RECORD_SCHEMA
from factsum_ray.evaluate.metrics import score_pair
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.draft import expected_matches, extractive_draft
from factsum_ray.extraction.ranker import bundled_ranker
from factsum_ray.extraction.vectors import load_vectors

TAXES = "The city raised property taxes by four percent in the last budget."
AGAIN = "The city raised property taxes by four percent in the last year."
SCHOOLS = "Most new money went to schools, according to an independent audit report."


def row_of(sentences, scores):
    return {"sentences": sentences, "score": scores, "claim": "", "language": "en"}


@given(
    st.lists(st.tuples(st.sampled_from([TAXES, AGAIN, SCHOOLS, "No.", "?!"]), st.floats(0, 1)), max_size=9),
    st.sets(st.sampled_from([TAXES, AGAIN, SCHOOLS, "No."])),
    st.none() | st.integers(1, 200),
)
def test_a_draft_has_only_allowed_sentences_once_each_and_in_order(scored, banned, words):
    sentences = [sentence for sentence, _ in scored]
    draft = extractive_draft(row_of(sentences, [score for _, score in scored]), lambda text: text not in banned, words)
    chosen = {sentences[index] for index in draft}
    assert draft == sorted(draft)
    assert len(chosen) == len(draft)
    assert not chosen & banned
    assert bool(draft) == bool(set(sentences) - banned)


def test_new_wording_beats_a_higher_scoring_repeat():
    assert extractive_draft(row_of([TAXES, AGAIN, SCHOOLS], [0.5, 0.45, 0.3]), bool, 30) == [0, 2]


def test_a_headline_is_one_sentence_and_no_fragment():
    assert extractive_draft(row_of(["Not so.", SCHOOLS, TAXES], [0.9, 0.3, 0.4]), bool, 10) == [2]


def test_bundled_drafts_give_better_reasons_than_the_first_sentences_of_real_reports(shared_data):
    records = islice(read_records([str(shared_data / "politifact/validation.jsonl.gz")], DataSettings()), 60)
    vectors = load_vectors(ExtractSettings(vectors="tfidf"), 0)
    gains = []
    for row in (
        bundled_ranker().score(analyse(pa.Table.from_pylist(list(records), RECORD_SCHEMA), vectors, 4)).to_pylist()
    ):
        texts = [[row["sentences"][index] for index in extractive_draft(row, bool)], row["sentences"][:4]]
        people, *reasons = (reasons_of(" ".join(text), row["claim"], "en") for text in [[row["justification"]], *texts])
        draft, lead = (score_pair("rouge", people, text)["rouge1"][2] for text in reasons)
        gains.append(draft - lead)
    assert np.mean(gains) > 0.05


def test_a_set_is_worth_its_sentences_less_the_wording_that_they_share():
    row = row_of([TAXES, AGAIN, "Pupils got new books."], [0.5, 0.5, 0.5])
    sets = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 0], [2, 0, 0]])
    taxes, again, books, unlike, alike, doubled = expected_matches(row, [0, 1, 2], sets)
    assert (unlike, doubled) == pytest.approx((taxes + books, 2 * taxes))
    assert taxes < alike < 0.75 * (taxes + again)
