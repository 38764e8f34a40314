import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from factsum_ray.config import ExtractSettings
from factsum_ray.errors import FactsumError
from factsum_ray.extraction import static
from factsum_ray.extraction.analysis import FEATURES, analyse
from factsum_ray.extraction.vectors import load_vectors
from factsum_ray.store.models import model_revision

KINDS = ["tfidf", "doc2vec", "sbert", "static"]


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "factsum"


@pytest.fixture
def load(embedder):
    return lambda kind, seed=0: load_vectors(ExtractSettings(vectors=kind, model=embedder), seed)


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_is_analysed_the_same_alone_and_in_a_corpus(kind, load, make_corpus):
    corpus, vectors = make_corpus(12), load(kind)
    alone = [analyse(corpus.slice(row, 1), vectors, 4) for row in range(12)]
    assert analyse(corpus, vectors, 4).equals(pa.concat_tables(alone))


@pytest.mark.parametrize("kind", KINDS)
def test_odd_reports_get_finite_scores(kind, load, make_records):
    reports = ["One.", "It is. So it is.", "Taxes rose. " * 9, "Taxes rose. " * 6 + "Rents fell. A bus came.", "?!", ""]
    vectors = load(kind)
    rows = analyse(make_records(*({"report": report} for report in reports)), vectors, 4).to_pylist()
    for row in rows:
        assert len(row["lof"]) == len(row["sentences"]) == len(row["features"]) / len(FEATURES)
        assert all(0.2 < lof < 0.8 for lof in row["lof"])
        assert np.isfinite(row["features"]).all()
    assert rows[2]["lof"] == [0.5] * 9
    assert analyse(make_records(), vectors, 4).column_names[-3:] == ["sentences", "lof", "features"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_claim_does_not_change_lof(kind, load, make_corpus, make_records):
    row = make_corpus(1).to_pylist()[0]
    with_claim, without = analyse(make_records(row, row | {"claim": ""}), load(kind), 4).to_pylist()
    assert with_claim["lof"] == without["lof"]
    assert any(with_claim["features"][:: len(FEATURES)])
    assert not any(without["features"][:: len(FEATURES)])


def test_another_process_gets_the_same_scores_without_torch(load, embedder, make_corpus, tmp_path):
    corpus = make_corpus(3)
    pq.write_table(corpus, tmp_path / "corpus.parquet")
    expected = [analyse(corpus, load(kind), 4)["lof"].to_pylist() for kind in ("doc2vec", "static")]
    script = """
import sys, pyarrow.parquet as pq
from factsum_ray.config import ExtractSettings
from factsum_ray.extraction import analysis, cut, draft, ranker, vectors
loaded = [vectors.load_vectors(ExtractSettings(vectors=kind, model=sys.argv[2]), 0) for kind in ("doc2vec", "static")]
corpus = pq.read_table(sys.argv[1])
print([analysis.analyse(corpus, each, 4)["lof"].to_pylist() for each in loaded], "torch" in sys.modules)
"""
    command = [sys.executable, "-c", script, tmp_path / "corpus.parquet", embedder]
    output = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert output.strip() == f"{expected} False"
    assert analyse(corpus, load("doc2vec", seed=1), 4)["lof"].to_pylist() != expected[0]


@pytest.mark.parametrize("kind", ["sbert", "static"])
def test_an_english_embedder_refuses_czech(kind, load, make_records):
    with pytest.raises(FactsumError, match=r"does not know the language 'cs'.*multilingual"):
        analyse(make_records({"report": "Vláda zvýšila daně.", "language": "cs"}), load(kind), 4)


def test_static_vectors_are_distilled_once_for_each_revision(load, cache, embedder, make_embedder, monkeypatch):
    load("static")
    monkeypatch.delattr(static, "_distil")
    load("static")
    assert [path.name.split("-")[2] for path in cache.iterdir() if path.is_dir()] == [model_revision(embedder)]
    assert model_revision(make_embedder()) == model_revision(embedder) != model_revision(make_embedder(pooling="cls"))


def test_a_missing_model_is_named(tmp_path):
    for model in (str(tmp_path / "absent"), str(tmp_path)):
        with pytest.raises(FactsumError, match=tmp_path.name):
            load_vectors(ExtractSettings(model=model), 0)
