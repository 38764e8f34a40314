import json
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import BoW
from transformers.models.t5.modeling_t5 import T5Attention

from factsum_ray.config import ExtractSettings
from factsum_ray.errors import FactsumError
from factsum_ray.extraction import bert
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.sbert import LibraryEncoder, PackedEncoder, load_sbert
from factsum_ray.extraction.vectors import load_vectors
from factsum_ray.store.models import model_folder

ODD = ["", " ", "Peña  said:\t“no” [SEP] 3.5%", "税\x1cx\xa0y", "taxes", "taxes", "budget rents x " * 200]
TEXTS = [*ODD, *(" ".join(["The senate raised wages."] * count) for count in range(1, 30))]


def assert_same_directions(ours, theirs, tolerance):
    cosines = (ours * theirs).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    assert cosines == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize("architecture", bert.ARCHITECTURES)
def test_the_packed_pass_equals_the_library(architecture, make_embedder, monkeypatch):
    model = make_embedder(architecture)
    expected = SentenceTransformer(model).encode(TEXTS)
    encoder = load_sbert(model, "fp32")
    assert isinstance(encoder, PackedEncoder)
    assert encoder.encode([TEXTS]) == pytest.approx(expected, abs=1e-4)
    assert_same_directions(load_sbert(model, "bf16").encode([TEXTS]), expected, 2e-3)
    monkeypatch.setattr(torch.ops, "mkldnn", object())  # a torch without the private operations
    assert load_sbert(model, "fp32").encode([TEXTS]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("buckets", "max_distance"), [(32, 128), (8, 20), (64, 256), (30, 1000)])
def test_distance_buckets_equal_the_librarys(buckets, max_distance, causal):
    offsets = torch.arange(-5000, 5000)
    expected = T5Attention._relative_position_bucket(offsets, not causal, buckets, max_distance)
    assert torch.equal(bert.distance_buckets(offsets, buckets, max_distance, causal), expected)


def test_other_models_run_through_the_library(make_embedder):
    model = make_embedder(pooling="cls")
    encoder = load_sbert(model, "fp32")
    assert isinstance(encoder, LibraryEncoder)
    assert encoder.encode([TEXTS[:9], TEXTS[9:]]) == pytest.approx(SentenceTransformer(model).encode(TEXTS), abs=1e-4)


def test_minilm_equals_the_library_whatever_shares_the_batch():
    model = ExtractSettings().model
    encoder, texts = load_sbert(model, "auto"), TEXTS[:16]
    together = encoder.encode([TEXTS, [text.replace("wages", "taxes") for text in TEXTS]])[:16]
    assert_same_directions(together, SentenceTransformer(str(model_folder(model))).encode(texts), 1e-3)
    assert np.array_equal(together, np.concatenate([encoder.encode([[text]]) for text in texts]))


def test_a_model_with_no_subword_tokenizer_serves_too(tmp_path, make_records):
    modules = [BoW(vocab=["taxes", "rose", "rents", "fell"])]
    SentenceTransformer(modules=modules, device="cpu").save(str(tmp_path), create_model_card=False)
    vectors = load_vectors(ExtractSettings(model=str(tmp_path)), 0)
    lof = analyse(make_records({"report": "Taxes rose. Rents rose. Taxes fell."}), vectors, 1)["lof"]
    assert lof.to_pylist() == [[0.5, 0.5, 0.5]]


def test_an_embedders_settings_cannot_make_its_weights_run_code(make_embedder, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    folder = Path(make_embedder())
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Trap()}, folder / "pytorch_model.bin")
    unsafe = {"weights_only": False, "dtype": "float32"}
    (folder / "sentence_bert_config.json").write_text(json.dumps({"model_kwargs": unsafe}))
    with pytest.raises(FactsumError, match="not a sentence-transformers model"):
        load_sbert(str(folder), "fp32")
    assert not (tmp_path / "sprung").exists()
