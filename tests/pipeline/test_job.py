import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import factsum_ray
from factsum_ray.store.runs import Run


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def fresh_steps(run):
    return {name for name, step in run.manifest["steps"].items() if not step["reused"]}


def test_every_row_is_in_the_output_or_set_aside_with_its_place(finished):
    counts = Run.open(finished).manifest["counts"]
    assert counts["splits"] == {"train": 50, "validation": 6, "test": 10, "unlabelled": 3}
    assert counts["set_aside"] == {"broken row": 1, "missing or empty report": 2, "repeated id": 2}
    assert (counts["rows_in"], counts["rows_out"]) == (74, 69)
    set_aside = lines(finished / "set-aside.jsonl")
    assert sorted(row["row"] for row in set_aside) == [49, 50, 51, 52, 53]
    assert all(row["file"].endswith("data/fictional-train.jsonl") for row in set_aside)
    assert len(lines(finished / "summaries.jsonl")) == 10
    assert "007" in {row["id"] for row in lines(finished / "summaries-unlabelled.jsonl") if row["summary"]}


def test_the_threshold_cuts_the_given_share_of_training_sentences(finished):
    run = Run.open(finished)
    rows = [row for file in Path(run.step("prompts").uri).glob("*.parquet") for row in pq.read_table(file).to_pylist()]
    assert all(math.isfinite(score) for row in rows for score in row["lof"] + row["score"])
    scores = np.concatenate([row["lof"] for row in rows if row["split"] == "train"])
    assert (scores > run.manifest["threshold"]).mean() == pytest.approx(0.13, abs=0.005)
    assert max(row["source_length"] for row in rows) <= 96


def test_the_results_are_scored_and_the_model_is_a_standard_folder(finished):
    run = Run.open(finished)
    scores = json.loads((finished / "metrics.json").read_text())["test"]["scores"]
    for metric in ("rouge", "rouge-thesis"):
        own = scores[metric]["model"]["rouge1"]
        assert own["f"] == pytest.approx(
            factsum_ray.score(finished / "summaries.jsonl", metric)["rouge1"]["f"], abs=1e-3
        )
        assert own["low"] <= own["f"] <= own["high"]
        assert scores[metric]["first-sentences"]["rouge1"]["f"] > 0
    first, last = run.manifest["training"]["validation"]
    assert last["loss"] < first["loss"]
    folder = run.step("train", "model").uri
    assert (
        AutoModelForSeq2SeqLM.from_pretrained(folder)
        .generate(**AutoTokenizer.from_pretrained(folder)("Hi", return_tensors="pt"), max_new_tokens=2)
        .ndim
        == 2
    )
    assert "<html" in (finished / "report.html").read_text()
    assert not [file for file in finished.rglob("*.*") if b"factsum-test-secret" in file.read_bytes()]


def test_the_same_command_again_does_no_work_wherever_the_files_are(
    finished, factsum, tiny_recipe, messy_data, tmp_path
):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    factsum("run", tiny_recipe, "--data", messy_data, "--out", tmp_path, env={"RAY_ADDRESS": "not used"})
    assert fresh_steps(Run.open(tmp_path)) == set()
    (kept,) = (tmp_path / "runs").iterdir()
    assert kept.read_bytes() == (finished / "runs" / kept.name).read_bytes()


def test_a_changed_setting_reruns_only_what_depends_on_it(finished, submit, storage):
    log = submit("--working-dir", ".", "--", "python", "jobs/full_pipeline.py", "decode.beams=3")
    assert "decode: runs again because decode.beams changed from 2 to 3" in log
    assert "summarize: runs again because its input 'decode' changed" in log
    assert fresh_steps(Run.open(f"{storage}/out")) == {"decode", "summarize", "score"}
    earlier = Run.open(f"{storage}/out/runs/{Run.open(finished).manifest['id']}.json")
    assert (earlier.recipe.decode.beams, earlier.metrics) == (2, Run.open(finished).metrics)


def test_two_workers_learn_the_same_as_one(finished, factsum, head, tiny_recipe, messy_data, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(Run.open(tmp_path).step("train").uri)
    settings = ["train.workers=2", "train.checkpoint_minutes=0.005"]
    factsum("run", tiny_recipe, *settings, "--data", messy_data, "--out", tmp_path, env=head)
    one, two = Run.open(finished), Run.open(tmp_path)
    assert (one.manifest["training"]["workers"], two.manifest["training"]["workers"]) == (1, 2)
    alone, together = (load_file(run.step("train", "model/model.safetensors").uri) for run in (one, two))
    start = load_file(f"{one.recipe.train.model}/model.safetensors")
    # Held against what was learnt, not value by value: another order of additions can tip a ReLU that sits at zero.
    for name, weights in alone.items():
        assert (together[name] - weights).norm() <= 0.05 * (weights - start[name]).norm(), name
    losses = [[point["loss"] for point in run.manifest["training"]["history"]] for run in (one, two)]
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)
    assert sorted(path.name for path in two.step("train").children()) == ["done.json", "model", "tensorboard"]


def test_a_run_gives_a_report_alone_what_it_gave_it_in_the_corpus(finished, factsum, storage, sample):
    expected = lines(finished / "summaries.jsonl")
    output = factsum("summarize", sample / "fictional-test.jsonl", "--run", finished).stdout
    assert list(map(json.loads, output.splitlines())) == expected
    record = lines(sample / "fictional-test.jsonl")[3]
    assert factsum_ray.extract(record, run=f"{storage}/out")[0]["sentences"] == expected[3]["sentences"]
    with pytest.raises(factsum_ray.FactsumError, match=r"'extract\.percent' does not apply"):
        factsum_ray.extract(record, "extract.percent=50", run=finished)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (['{"title": "x", "words": "y"}'], [], "no report column; its columns are title, words"),
        (['{"report": "Fine."}', "{", "{"], [], "2 of 3 rows cannot be used"),
        (['{"report": "Fine."}'], ["train.workers=64"], "needs 64 CPUs, and this cluster can have only 2"),
    ],
)
def test_a_run_that_cannot_work_stops_and_says_why(
    finished, factsum, head, tiny_recipe, tmp_path, rows, settings, message
):
    shutil.copytree(finished / "steps", tmp_path / "out" / "steps")
    (tmp_path / "data.jsonl").write_text("\n".join(rows))
    result = factsum(
        "run", tiny_recipe, *settings, "--data", tmp_path, "--out", tmp_path / "out", env=head, check=False
    )
    assert result.returncode == 1
    assert message in result.stderr


def test_bad_places_and_settings_fail_before_any_work(factsum, bucket, free_ports, tmp_path):
    closed = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_ports(1)[0]}"}
    for arguments, env, message in [
        (["--out", "s3://missing/out"], {}, "s3://missing: there is no such bucket"),
        (["--out", f"{bucket}/other"], closed, "cannot reach s3://factsum"),
        (["train.epoch=1", "--out", tmp_path], {}, "did you mean 'train.epochs'"),
        (["train.model=/no/such/model", "--out", tmp_path], {}, "neither a folder nor a model"),
        (["politifact", "--out", tmp_path], {}, "needs a corpus"),
    ]:
        result = factsum("run", *arguments, env=env | {"RAY_ADDRESS": "not used"}, check=False)
        assert result.returncode == 1
        assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_demo_runs_on_a_private_cluster_that_stays_on_the_machine(factsum, require, english_tokenizer, tmp_path):
    strace = require(shutil.which("strace"), "strace")
    factsum_ray.extract({"report": "This downloads the embedder."})
    as_shipped = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1", "RAY_USAGE_STATS_ENABLED": "1"}
    trace = [strace, "-f", "--seccomp-bpf", "-yy", "-e", "trace=connect", "-o", tmp_path / "trace"]
    result = factsum("run", "train.epochs=1", "--out", tmp_path / "out", prefix=trace, env=as_shipped)
    assert "test (10 rows), rouge" in result.stdout
    assert all(re.match(r"\w+: ", line) for line in result.stderr.splitlines()), result.stderr
    # Connecting a UDP socket sends nothing: libraries do it to learn the machine's own address.
    connections = [line for line in (tmp_path / "trace").read_text().splitlines() if "<TCP" in line]
    addresses = {re.search(r'"([\d.:a-f]+)"', line)[1] for line in connections}
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    summaries = lines(tmp_path / "out" / "summaries.jsonl")
    run = Run.open(tmp_path / "out")
    assert run.manifest["trial"]["rows"] == 6 and run.metrics["test"]["trust"]["supported_as_written"] is not None
    assert all(row["reasons"] and row["support"] >= 0.5 for row in summaries)
