import json

from factsum_ray.store.runs import Run

QUICK = [
    "train.epochs=3",
    "train.learning_rate=0.01",
    "train.precision=fp32",
    "prompt.source_tokens=64",
    "decode.samples=2",
]


def assert_learnt_czech(out, *first_metrics):
    run = Run.open(out)
    losses = [point["loss"] for point in run.manifest["training"]["history"]]
    assert sum(losses[-3:]) < sum(losses[:3]) - 1
    assert list(run.metrics["test"]["scores"]) == [*first_metrics, "rouge-raw", "rouge-raw-published"]
    rows = [json.loads(line) for line in (out / "summaries.jsonl").read_text().splitlines()]
    assert all(row["summary"] and "<extra_id" not in row["summary"] for row in rows)
    assert "ř" in "".join(sentence["text"] for row in rows for sentence in row["sentences"])
    return run, rows


def test_demagog(factsum, head, shared_data, tiny_mt5, tmp_path):
    data = shared_data / "demagog" / "pairs.jsonl.gz"
    factsum("run", "demagog", f"train.model={tiny_mt5}", *QUICK, "--data", data, "--out", tmp_path, env=head)
    run, rows = assert_learnt_czech(tmp_path, "rouge-reasons")
    assert run.manifest["counts"]["rows_in"] == 260
    assert not any(row["report"].startswith(row["claim"]) for row in rows)


def test_sumeczech_on_a_cluster_of_one_core(factsum, start_head, shared_data, tiny_mt5, tmp_path):
    settings = [f"train.model={tiny_mt5}", *QUICK, "data.train_fraction=0.8", "train.batch_size=8"]
    with start_head(cpus=1) as access:
        factsum("run", "sumeczech", *settings, "--data", shared_data / "sumeczech", "--out", tmp_path, env=access)
    run, _ = assert_learnt_czech(tmp_path)
    assert run.metrics["oodtest"]["rows"] == 3
    assert 8 < run.manifest["counts"]["set_aside"]["outside data.train_fraction"] < 32


def test_an_english_model_is_refused_for_czech(factsum, sample, tmp_path):
    settings = ["train.model=google-t5/t5-small", "--data", sample, "--out", tmp_path]
    result = factsum("run", "demagog", *settings, env={"RAY_ADDRESS": "not used"}, check=False)
    assert "google-t5/t5-small cannot write Czech" in result.stderr
