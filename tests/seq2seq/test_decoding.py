from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import TrainSettings
from factsum_ray.hardware import pick_device
from factsum_ray.seq2seq import decoding
from factsum_ray.seq2seq.decoding import Decoder
from factsum_ray.seq2seq.models import load_model, load_tokenizer
from factsum_ray.seq2seq.search import SearchPlan, _top
from factsum_ray.seq2seq.training import Training


@pytest.fixture(scope="module")
def trained(tiny_model, copying_task):
    """Half-trained, so that hypotheses compete and end at different times."""
    models = {family: tiny_model(family) for family in ("t5", "mt5", "bart")}
    settings = TrainSettings(epochs=1, batch_size=4, learning_rate=1e-2, dropout=0, precision="fp32")
    for model in models.values():
        Training(model, copying_task(160), copying_task(0), settings, seed=0).run()
    return {family: model.eval() for family, model in models.items()}


@pytest.fixture(scope="module")
def sources(copying_task):
    rows = copying_task(12, seed=1)
    return [rows.source(row) for row in range(len(rows))]


def stock_output(model, source, plan):
    tokens = model.generate(
        torch.tensor(source, dtype=torch.long, device=model.device)[None],
        num_beams=plan.beams,
        early_stopping=plan.beams > 1,
        max_new_tokens=plan.max_tokens,
        min_new_tokens=plan.min_tokens,
        repetition_penalty=plan.repetition_penalty,
        no_repeat_ngram_size=plan.no_repeat_tokens,
        suppress_tokens=list(plan.banned) or None,
    )[0, 1:].tolist()
    return tokens[: tokens.index(1)] if 1 in tokens else tokens


@pytest.mark.parametrize("family", ["t5", "mt5"])
@pytest.mark.parametrize(
    "plan",
    [
        SearchPlan(12, beams=1),
        SearchPlan(12, beams=1, repetition_penalty=2.5),
        SearchPlan(12, beams=2, repetition_penalty=2.5),
        SearchPlan(4, beams=3),
        SearchPlan(20, beams=4, samples=2, min_tokens=9, no_repeat_tokens=2, banned=(0, 5)),
    ],
)
def test_output_matches_the_stock_model(trained, sources, family, plan):
    written = Decoder(trained[family], torch.float32).generate(sources, plan)
    assert [hypotheses[0] for hypotheses in written] == [stock_output(trained[family], row, plan) for row in sources]


def test_all_sets_of_operations_write_the_same(trained, sources, operations):
    interpreted = operations == "fused" and pick_device().type == "cpu"  # and so slow
    plan, few = (
        SearchPlan(18, beams=2, samples=1, min_tokens=17 if interpreted else 2),
        sources[: 1 if interpreted else 12],
    )
    written = Decoder(trained["mt5"], torch.float32, operations).generate(few, plan)
    assert [hypotheses[0] for hypotheses in written] == [stock_output(trained["mt5"], row, plan) for row in few]


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_pretrained_output_matches_the_stock_model(name):
    model, plan = load_model(name, pick_device()), SearchPlan(16, repetition_penalty=2.5)
    texts = ["summarize: The mayor said that crime fell by half. Police data show a fall of 4 percent.", "Who is it?"]
    sources = [np.array(tokens) for tokens in load_tokenizer(name)(texts).input_ids]
    written = Decoder(model, torch.float32).generate(sources, plan)
    assert [hypotheses[0] for hypotheses in written] == [stock_output(model, row, plan) for row in sources]


def test_samples_vary_with_the_seed_but_not_with_the_batch(trained, sources, monkeypatch):
    decoder, plan = Decoder(trained["t5"], torch.float32), SearchPlan(12, samples=5, banned=(0, 7), min_tokens=2)
    together = decoder.generate(sources, plan)
    assert together != decoder.generate(sources, replace(plan, seed=1))
    assert all(len(set(map(tuple, hypotheses))) > 1 for hypotheses in together)
    assert all(len(tokens) >= 2 and 7 not in tokens for hypotheses in together for tokens in hypotheses)
    monkeypatch.setattr(decoding, "CPU_BATCH_BYTES", 1)
    assert decoder.generate(sources[::-1], plan)[::-1] == together


def test_other_models_decode_through_transformers(trained, sources):
    plan = SearchPlan(12, samples=3)
    written = Decoder(trained["bart"], torch.float32).generate(sources, plan)
    assert [len(hypotheses) for hypotheses in written] == [4] * len(sources)
    beams = [[token for token in hypotheses[0] if token > 1] for hypotheses in written]
    assert beams == [stock_output(trained["bart"], row, plan) for row in sources]


def test_no_sources_give_no_output(trained):
    assert Decoder(trained["t5"], torch.float32).generate([], SearchPlan(5)) == []


@given(st.integers(8, 700), st.integers(1, 8), st.integers(0, 99))
def test_grouped_top_is_topk(size, count, seed):
    scores = torch.randperm(6 * size, generator=torch.Generator().manual_seed(seed)).view(2, 3, size).float()
    torch.testing.assert_close(tuple(_top(scores, count, group=4)), tuple(scores.topk(count)))
