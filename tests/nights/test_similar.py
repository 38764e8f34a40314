import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import factsum_ray
from factsum_ray.corpus.words import lemmas
from factsum_ray.nights.similar import INDEX, LEAST_SIMILARITY, Searcher, index_rows


def searcher(records):
    return Searcher(pa.Table.from_pylist(list(index_rows(pa.Table.from_pylist(records))), INDEX))


def test_the_cosines_are_those_of_scikit_learn(sample):
    records = [record | {"date": ""} for record in factsum_ray.read(sample)]
    vectors = TfidfVectorizer(analyzer=lambda claim: lemmas(claim, "en"), binary=True).fit_transform(
        record["claim"] for record in records
    )
    cosines, own = (vectors @ vectors.T).toarray(), searcher(records)
    for record, row in zip(records, cosines, strict=True):
        best = [cosine for cosine in sorted(row, reverse=True)[1:6] if cosine >= LEAST_SIMILARITY]
        assert [found["similarity"] for found in own.earlier(record)] == pytest.approx(best, abs=1e-3)


def test_only_earlier_checks_count_and_each_once():
    rows = [
        ("own", "Most stál osm milionů.", "2024-02-01"),
        ("own, under another id", "Most stál osm milionů.", "2024-02-01"),
        ("later", "Most stál osm milionů.", "2024-03-01"),
        ("earlier", "Mosty stály miliony.", "2023-01-01"),
        ("earlier, under another id", "Mosty stály miliony.", "2023-01-01"),
        ("unrelated", "Důchody vzrostly.", "2020-01-01"),
        ("empty", "", "spring"),
    ]
    records = [{"id": name, "claim": claim, "date": date, "language": "cs"} for name, claim, date in rows]
    assert [found["date"] for found in searcher(records).earlier(records[0])] == ["2023-01-01"]
    assert searcher(records).earlier(records[-1]) == []
