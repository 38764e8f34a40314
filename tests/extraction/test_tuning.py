import copy
import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load_file

from factsum_ray.config import ExtractSettings, TrainSettings, TuneSettings
from factsum_ray.errors import FactsumError
from factsum_ray.extraction import tuning
from factsum_ray.extraction.sbert import PackedEncoder, load_sbert
from factsum_ray.extraction.triplets import mine_triplets
from factsum_ray.extraction.tuning import Tuning
from factsum_ray.extraction.vectors import load_vectors

TFIDF = load_vectors(ExtractSettings(vectors="tfidf"), 0)
WORKER = """
import json, sys, pathlib, torch, pyarrow.parquet as pq
from factsum_ray.config import TrainSettings, TuneSettings
from factsum_ray.extraction import tuning
tuning.pick_dtype = lambda device: torch.float32
model, folder, rank = sys.argv[1], pathlib.Path(sys.argv[2]), int(sys.argv[3])
torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
triplets = pq.read_table(folder / "triplets.parquet")
settings = TuneSettings(epochs=2, batch_size=2, learning_rate=1e-3)
loop = tuning.Tuning(model, triplets, triplets, settings, TrainSettings(), 0)
loop.run()
loop.model.save(str(folder / f"rank{rank}"), create_model_card=False)
print(json.dumps(loop.accuracy()))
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
    settings = TuneSettings(epochs=4, batch_size=20, learning_rate=2e-3)
    loop = Tuning(embedder, triplets, held_out, settings, TrainSettings(), 0)
    before = loop.accuracy()
    assert loop.run()["steps"] == 20
    assert loop.accuracy() > before
    loop.model.save(str(tmp_path), create_model_card=False)
    assert isinstance(load_sbert(str(tmp_path), "auto"), PackedEncoder)
    with pytest.raises(FactsumError, match="no triplets"):
        Tuning(embedder, triplets.slice(0, 0), held_out, settings, TrainSettings(), 0)


def test_a_resumed_tuning_reaches_the_same_weights(embedder, make_corpus, monkeypatch):
    monkeypatch.setattr(tuning, "pick_device", lambda: torch.device("cpu"))
    triplets, states = mine_triplets(make_corpus(4), TFIDF, 0), []
    settings = TuneSettings(epochs=2, batch_size=5, learning_rate=1e-3), TrainSettings(checkpoint_minutes=0)
    whole, resumed = (Tuning(embedder, triplets, triplets, *settings, 0) for _ in range(2))
    whole.run(on_checkpoint=lambda state: states.append(copy.deepcopy(state)))
    resumed.restore(states[3])
    steps = []
    resumed.run(lambda now: steps.append(now["step"]))
    assert steps == [5, 6]
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_two_workers_learn_the_same_as_one(embedder, make_corpus, tmp_path, monkeypatch):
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
    settings = TuneSettings(epochs=2, batch_size=2, learning_rate=1e-3)
    loop = Tuning(embedder, triplets, triplets, settings, TrainSettings(), 0)
    loop.run()
    loop.model.save(str(tmp_path / "alone"), create_model_card=False)
    assert results == [loop.accuracy()] * 2
    name = "encoder.layer.0.output.dense.weight"
    start, alone, shared = (
        load_file(f"{folder}/model.safetensors")[name] for folder in (embedder, tmp_path / "alone", tmp_path / "rank0")
    )
    assert (shared - alone).norm() < 0.01 * (alone - start).norm()
