import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from factsum_ray.config import ExtractSettings
from factsum_ray.errors import FactsumError
from factsum_ray.extraction import ranker as module
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.ranker import Ranker, bundled_ranker, train_ranker
from factsum_ray.extraction.vectors import load_vectors


def analysed(records):
    return analyse(records, load_vectors(ExtractSettings(vectors="tfidf"), 0), 4)


@pytest.fixture(scope="module")
def training(make_corpus):
    return analysed(make_corpus(80))


@pytest.fixture(scope="module")
def ranker(training):
    return train_ranker([training], 0)


def test_it_learns_a_cue_phrase(ranker, make_corpus):
    rows = ranker.score(analysed(make_corpus(20, seed=1))).to_pylist()
    assert sum(row["sentences"][np.argmax(row["score"])] == row["justification"] for row in rows) >= 18


def test_a_capped_sample_does_not_depend_on_order_or_shards(training):
    shards = [training.slice(start, 7) for start in reversed(range(0, 80, 7))]
    capped = train_ranker([training], 0, sample_sentences=110)
    assert capped.to_bytes() == train_ranker(iter(shards), 0, sample_sentences=110).to_bytes()
    assert 2 < sum(model.tallies[:, 0].max() for model in capped.models) <= 110 / 8


def test_out_of_fold_scores_never_saw_their_rows_justification(training):
    rows = training.slice(0, 10).to_pylist()
    table = pa.Table.from_pylist(rows, training.schema)
    honest = train_ranker([table], 0)
    for index in (0, 3, 7):
        changed = [*rows[:index], rows[index] | {"justification": rows[index]["report"]}, *rows[index + 1 :]]
        misled, row = train_ranker([pa.Table.from_pylist(changed, training.schema)], 0), table.slice(index, 1)
        assert misled.score(row, out_of_fold=True).equals(honest.score(row, out_of_fold=True))
        assert not misled.score(row).equals(honest.score(row))


def test_other_splits_are_scored_by_every_fold(ranker, training):
    row = pa.Table.from_pylist([training.to_pylist()[0] | {"split": "test"}], training.schema)
    singles = [replace(ranker, models=[model]).score(row)["score"][0].as_py() for model in ranker.models]
    assert ranker.score(row, out_of_fold=True)["score"][0].as_py() == pytest.approx(np.mean(singles, axis=0))


def test_it_survives_storage(ranker, training):
    assert Ranker.from_bytes(ranker.to_bytes()).score(training, True).equals(ranker.score(training, True))


def test_damaged_and_foreign_files_are_refused(ranker):
    future = io.BytesIO()
    np.savez(future, format=module.FORMAT + 1)
    for data, message in [(b"", "damaged"), (ranker.to_bytes()[:900], "damaged"), (future.getvalue(), "format")]:
        with pytest.raises(FactsumError, match=message):
            Ranker.from_bytes(data)


def test_odd_reports_train_and_score(make_records):
    reports = ["One.", "?!", "Same. Same. Same.", "", "Taxes rose. ... Rents fell."]
    table = analysed(make_records(*({"report": report, "justification": "Nothing alike."} for report in reports)))
    for ranker in (train_ranker([table], 0), train_ranker([table.slice(0, 3)], 0), bundled_ranker()):
        for row in ranker.score(table).to_pylist():
            assert len(row["score"]) == len(row["sentences"])
            assert all(0 <= score <= 1 for score in row["score"])
    assert bundled_ranker().score(table.slice(0, 0)).column_names[-1] == "score"


def test_too_few_reports_are_refused(training):
    with pytest.raises(FactsumError, match="needs 2 training reports"):
        train_ranker([training.slice(0, 1)], 0)


def test_a_stored_ranker_of_format_1_scores_as_it_did(make_records):
    """The file was trained on twelve reports of the fictional sample, and the scores are those that it gave then."""
    ranker = Ranker.from_bytes(Path(__file__).with_name("ranker_format_1.npz").read_bytes())
    report = 'Lee said that taxes doubled.\nBut records show a rise of 3 percent. "That is not double," Reyes said.'
    table = analysed(make_records({"claim": "Taxes doubled.", "speaker": "Ann Lee", "report": report}))
    assert ranker.score(table)["score"][0].as_py() == pytest.approx([0.160258, 0.150167, 0.151094], abs=1e-5)


def test_it_learns_the_reasons_and_not_the_restated_claim(training):
    rows = [row | {"justification": f"{row['claim']} {row['justification']}"} for row in training.to_pylist()[:8]]
    restating = train_ranker([pa.Table.from_pylist(rows, training.schema)], 0)
    assert restating.to_bytes() == train_ranker([training.slice(0, 8)], 0).to_bytes()


def test_few_fact_checks_lean_on_the_bundled_ranker_and_news_does_not(ranker, training):
    row = training.slice(0, 1)
    blended, alone, bundled = (
        np.array(each.score(row)["score"][0].as_py())
        for each in (ranker, replace(ranker, prior=None), bundled_ranker())
    )
    assert 0.5 < ranker.prior_share < 1
    assert blended == pytest.approx(ranker.prior_share * bundled + (1 - ranker.prior_share) * alone, abs=1e-6)
    news = pa.Table.from_pylist([row | {"claim": ""} for row in training.to_pylist()[:4]], training.schema)
    assert train_ranker([news], 0).prior is None


def test_only_rows_with_no_claim_are_scored_by_the_ranker_of_whole_texts(training):
    whole = Ranker.from_bytes(module.BUNDLED_NO_CLAIM.read_bytes())
    row = training.slice(0, 1)
    news = pa.Table.from_pylist([row.to_pylist()[0] | {"claim": ""}], training.schema)
    assert bundled_ranker().score(news).equals(whole.score(news))
    assert not bundled_ranker().score(row).equals(whole.score(row))
