import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from safetensors.torch import load_file

from factsum_ray.config import ExtractSettings, TuneSettings
from factsum_ray.errors import FactsumError
from factsum_ray.extraction import tuning
from factsum_ray.extraction.sbert import PackedEncoder, load_sbert
from factsum_ray.extraction.triplets import mine_triplets
from factsum_ray.extraction.tuning import tune_embedder
from factsum_ray.extraction.vectors import load_vectors

TFIDF = load_vectors(ExtractSettings(vectors="tfidf"), 0)
WORKER = """
import json, sys, pathlib, torch, pyarrow.parquet as pq
from factsum_ray.config import TuneSettings
from factsum_ray.extraction import tuning
tuning.pick_dtype = lambda device: torch.float32
model, folder, rank = sys.argv[1], pathlib.Path(sys.argv[2]), int(sys.argv[3])
torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
triplets = pq.read_table(folder / "triplets.parquet")
settings = TuneSettings(epochs=2, batch_size=7, learning_rate=1e-3)
print(json.dumps(tuning.tune_embedder(model, triplets, triplets, settings, 0, folder / f"rank{rank}")))
torch.distributed.destroy_process_group()
"""


def test_triplets_pair_the_nearest_sentences_against_the_furthest(make_records):
    near = [f"The city raised taxes on {thing} again." for thing in ("homes", "shops", "farms")]
    far = [f"A {animal} slept under some old tree." for animal in ("fox", "dog", "cat")]
    report = " ".join([*far, "City raised taxes.", "The city has a fine large harbour.", *near, near[0]])
    row = {"report": report, "justification": "The city raised taxes."}
    records = make_records(row, row | {"justification": ""}, row | {"report": " ".join(near * 3)})
    triplets = mine_triplets(records, TFIDF, 0).to_pylist()
    assert sorted(triplet["anchor"] for triplet in triplets) == sorted(near)
    for triplet in triplets:
        assert triplet["positive"] in set(near) - {triplet["anchor"]}
        assert triplet["negative"] in far


def test_a_report_gives_the_same_triplets_in_any_shard(make_corpus):
    corpus = make_corpus(4)
    assert mine_triplets(corpus, TFIDF, 0).slice(6).equals(mine_triplets(corpus.slice(2), TFIDF, 0))
    assert not mine_triplets(corpus, TFIDF, 0).equals(mine_triplets(corpus, TFIDF, 1))


def test_tuning_raises_held_out_accuracy(embedder, make_corpus, tmp_path):
    triplets, held_out = (mine_triplets(make_corpus(30, seed), TFIDF, 0) for seed in (0, 1))
    steps, settings = [], TuneSettings(epochs=4, batch_size=20, learning_rate=2e-3)
    result = tune_embedder(embedder, triplets, held_out, settings, 0, tmp_path, lambda *step: steps.append(step))
    assert result["accuracy_after"] > result["accuracy_before"]
    assert steps == [(done, 20) for done in range(1, 21)]
    assert isinstance(load_sbert(str(tmp_path), "auto"), PackedEncoder)
    with pytest.raises(FactsumError, match="no triplets"):
        tune_embedder(embedder, triplets.slice(0, 0), held_out, settings, 0, tmp_path)


def test_two_workers_learn_the_same_as_one(embedder, make_corpus, tmp_path, monkeypatch):
    import torch

    triplets = mine_triplets(make_corpus(5), TFIDF, 0)  # 15: the last batch has nothing for the second worker
    pq.write_table(triplets, tmp_path / "triplets.parquet")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(tuning, "pick_dtype", lambda device: torch.float32)
    commands = ([sys.executable, "-c", WORKER, embedder, tmp_path, rank] for rank in "01")
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    try:
        results = [json.loads(worker.communicate(timeout=180)[0].splitlines()[-1]) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    settings = TuneSettings(epochs=2, batch_size=7, learning_rate=1e-3)
    assert results == [tune_embedder(embedder, triplets, triplets, settings, 0, tmp_path / "alone")] * 2
    assert not (tmp_path / "rank1").exists()
    name = "encoder.layer.0.output.dense.weight"
    start, alone, shared = (
        load_file(f"{folder}/model.safetensors")[name] for folder in (embedder, tmp_path / "alone", tmp_path / "rank0")
    )
    assert (shared - alone).norm() < 0.01 * (alone - start).norm()
