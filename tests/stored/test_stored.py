"""What each release stored, as write_archive.py packed it, opens with this code."""

import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

import factsum_ray
from factsum_ray.store.runs import Run
from factsum_ray.writers.claim_line import claim_line


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda archive: archive.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    answers = json.loads((tmp_path / "answers.json").read_text())
    head = tmp_path / "nightly/.state/done/head.json"  # it names the pinned run by its full path
    head.write_text(head.read_text().replace(answers["home"], str(tmp_path)))
    return SimpleNamespace(folder=tmp_path, reports=tmp_path / "inbox/fictional-validation.jsonl", **answers)


def test_a_run_gives_the_same_sentences_and_its_model_the_same_text(stored):
    run = Run.open(stored.folder / "run")
    assert run.metrics == json.loads((stored.folder / "run/metrics.json").read_text())
    rows = factsum_ray.summarize(stored.reports, "decode.guard=false", "decode.method=beam", run=run)
    assert [row["summary"] for row in rows] == [row["summary"] for row in stored.as_written]
    for row, earlier in zip(rows, stored.as_written, strict=True):
        assert row["sentences"] == [pytest.approx(sentence, abs=1e-4) for sentence in earlier["sentences"]]


def test_a_run_gives_drafts_with_one_claim_line(stored):
    for row in factsum_ray.summarize(stored.reports, "check.model=null", run=stored.folder / "run"):
        assert row["reasons"] and row["summary"] == f"{claim_line(row)} {row['reasons']}"


def test_a_run_can_be_exported(stored):
    from transformers import GenerationConfig

    factsum_ray.export(stored.folder / "run", stored.folder / "exported")
    assert GenerationConfig.from_pretrained(stored.folder / "exported").max_new_tokens == 32


def test_a_finished_dataset_is_not_made_again(stored):
    out = stored.folder / "summaries"
    before = pq.read_table(out)
    assert factsum_ray.summarize_corpus(stored.reports, run=stored.folder / "run", out=out)["rows_out"] == 6
    assert pq.read_table(out) == before
    with pytest.raises(factsum_ray.FactsumError, match="differ in their settings"):
        factsum_ray.summarize_corpus(stored.reports, "writer.kind=extractive", run=stored.folder / "run", out=out)


def test_the_next_night_does_only_what_is_new(stored):
    out = stored.folder / "nightly"
    assert factsum_ray.read(out / "corpus") == stored.corpus
    assert factsum_ray.nightly(stored.reports.parent, out=out, date="2030-01-02")["records"] == 0
    night = factsum_ray.nightly(stored.corpus[0] | {"id": "new", "date": "2030-01-03"}, out=out, date="2030-01-03")
    (row,) = map(json.loads, next(Path(night["folder"]).glob("*/summaries.jsonl")).read_text().splitlines())
    assert row["summary"] and row["similar"][0]["claim"] == stored.corpus[0]["claim"]
