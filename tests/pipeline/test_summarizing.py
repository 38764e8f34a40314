"""`summarize --out` on an input small enough for one process. `faults` has it on a cluster."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import factsum_ray
from factsum_ray.corpus import sharding as reading
from factsum_ray.store.runs import Run


@pytest.fixture(scope="module")
def corpus(sample, tmp_path_factory):
    rows = [json.loads(line) for line in (sample / "fictional-test.jsonl").read_text().splitlines()]
    lines = [json.dumps({"id": f"{number:03}", "text": row["report"]}) for number, row in enumerate(rows)]
    (file := tmp_path_factory.mktemp("news") / "news.jsonl").write_text("\n".join([*lines, lines[0], "{"]))
    return file


@pytest.fixture
def out(finished, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SHARD_ROWS", 4)
    result = factsum_ray.summarize_corpus(corpus, run=finished, out=tmp_path / "out")
    assert (result["rows_in"], result["rows_out"]) == (12, 10)
    return tmp_path / "out"


def test_the_dataset_has_what_summarize_prints(finished, corpus, out):
    table = pq.read_table(out)
    assert table.drop_columns(["file", "row"]).to_pylist() == factsum_ray.summarize(corpus, run=finished)
    assert table["row"].to_pylist() == list(range(1, 11))
    assert [record["id"] for record in factsum_ray.read(out)] == table["id"].to_pylist()
    set_aside = map(json.loads, (out / "_factsum-set-aside.jsonl").read_text().splitlines())
    assert {row["row"]: row["reason"] for row in set_aside} == {11: "repeated id", 12: "broken row"}


def test_a_repeat_makes_only_what_is_missing_or_cut_short(finished, corpus, out):
    expected, (kept, short, missing) = pq.read_table(out), sorted(out.glob("part-*"))
    written = kept.stat().st_mtime_ns
    short.write_bytes(short.read_bytes()[:100])
    missing.unlink()
    factsum_ray.summarize_corpus(corpus, run=finished, out=out)
    assert pq.read_table(out) == expected
    assert kept.stat().st_mtime_ns == written


def test_two_jobs_never_share_a_folder(finished, corpus, sample, out):
    for source, settings, folder, message in [
        (sample, [], out, "differ in their data"),
        (corpus, ["decode.beams=3"], out, "differ in their settings"),
        (corpus, [], finished, "already holds"),
    ]:
        with pytest.raises(factsum_ray.FactsumError, match=message):
            factsum_ray.summarize_corpus(source, *settings, run=finished, out=folder)
    assert pq.read_table(out).num_rows == 10
    assert not (finished / ".work").exists()


def test_a_run_that_sampled_its_training_rows_still_summarises_all(finished, sample, tmp_path):
    run = Run.open(finished)
    run.manifest["recipe"]["data"]["train_fraction"] = 0.1
    file = sample / "fictional-train.jsonl"
    assert factsum_ray.summarize_corpus(file, "decode.method=beam", run=run, out=tmp_path)["rows_out"] == 48


@pytest.mark.parametrize(
    ("step", "name"), [("tokenizer", "tokenizer.json"), ("ranker", "ranker.npz"), ("train", "model/model.safetensors")]
)
def test_a_truncated_run_is_named(finished, corpus, tmp_path, step, name):
    run = Run.open(shutil.copytree(finished, tmp_path / "run"))
    file = Path(run.step(step, name).path)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(factsum_ray.FactsumError, match=f"{name} is damaged: repeat `factsum run`"):
        factsum_ray.summarize(corpus, run=run)
