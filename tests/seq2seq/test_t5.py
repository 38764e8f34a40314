import numpy as np
import pytest
import torch

from factsum_ray.hardware import pick_device
from factsum_ray.seq2seq import loss, objective, paths, stock
from factsum_ray.seq2seq.models import load_model
from factsum_ray.seq2seq.objective import Objective
from factsum_ray.seq2seq.ops import padded
from factsum_ray.seq2seq.packing import Spans
from factsum_ray.seq2seq.relative_bias import RelativeBias

# The longest reaches past the tiles whose bias varies; the others end on, and just after, a tile's edge.
LENGTHS = [(270, 70), (64, 1), (65, 9), (1, 3)]


@pytest.fixture(autouse=True)
def little_filler(monkeypatch):
    monkeypatch.setattr(objective, "SOURCE_GRAIN", 16)
    monkeypatch.setattr(objective, "TARGET_GRAIN", 16)
    monkeypatch.setattr(objective, "ROW_GRAIN", 2)


def stock_loss_and_gradients(model, pairs):
    """One row at a time, so that the reference involves no padding."""
    total = 0
    for source, target in pairs:
        inputs, labels = (torch.tensor(tokens, device=model.device)[None] for tokens in (source, target))
        total += model(input_ids=inputs, labels=labels).loss * len(target)
    return total.item(), torch.autograd.grad(total, list(model.parameters()))


def assert_matches_stock(model, pairs, dtype=torch.float32, tolerance=1e-3, **options):
    expected_loss, gradients = stock_loss_and_gradients(model, pairs)
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter)
    ours = Objective(model, dtype, 0.0, longest=512, **options)
    ours.accumulate(pairs)
    assert ours.total.item() == pytest.approx(expected_loss, rel=tolerance / 10)
    for (name, parameter), expected in zip(model.named_parameters(), gradients, strict=True):
        assert (parameter.grad - expected).norm() <= tolerance * expected.norm() + 1e-5, name


@pytest.mark.parametrize("family", ["t5", "flan-t5", "mt5"])
def test_loss_and_gradients_match_the_stock_model(tiny_model, random_pairs, family, operations):
    lengths = LENGTHS if family == "t5" or operations == "plain" else [(9, 3)]  # Triton's interpreter is slow
    assert_matches_stock(tiny_model(family), random_pairs(*lengths), operations=operations)


@pytest.mark.parametrize("family", ["t5", "padded t5", "bart", "longt5"])
def test_several_passes_add_up_to_one(tiny_model, random_pairs, family, monkeypatch):
    if family == "padded t5":
        monkeypatch.setattr(paths, "plain", padded)
        family = "t5"
    assert_matches_stock(tiny_model(family), random_pairs((40, 7), (30, 9), (12, 2), (9, 5)), token_budget=50)


def test_loss_in_chunks_is_the_same_loss(tiny_model, random_pairs, monkeypatch):
    monkeypatch.setattr(loss, "LOGITS_A_CHUNK", {"cpu": 1, "cuda": 1})
    monkeypatch.setattr(loss, "LEAST_ROWS", 7)
    assert_matches_stock(tiny_model("mt5"), random_pairs((20, 11), (9, 12)))


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_pretrained_models_match_in_bf16_and_survive_saving(random_pairs, name, tmp_path):
    model, pairs = load_model(name, pick_device()), random_pairs((40, 12), (17, 20))
    expected = stock.summed_loss(model, torch.float32, *zip(*pairs, strict=True)).item()
    model.save_pretrained(tmp_path)
    reloaded = load_model(str(tmp_path), pick_device())
    assert Objective(reloaded, torch.float32, 0.1, 64).evaluate(pairs).item() == pytest.approx(expected, rel=1e-4)
    assert Objective(reloaded, torch.bfloat16, 0.1, 64).evaluate(pairs).item() == pytest.approx(expected, rel=2e-2)


def test_attention_dropout_is_the_same_mask_forwards_and_backwards(tiny_model, ops):
    # Heads of 64 keep fp32 tiles within an A40's shared memory.
    device, length, size, rate = pick_device(), 128, 64, 0.25
    torch.manual_seed(0)
    spans = Spans.of(torch.tensor([length], device=device), length)
    query = (0.3 * torch.randn(length, 2, size, device=device)).requires_grad_()
    key_value = (0.3 * torch.randn(length, 2, 2, size, device=device)).requires_grad_()
    bias = RelativeBias(tiny_model("t5").encoder.block[0].layer[0].SelfAttention)

    def attend(key_value):
        torch.manual_seed(1)
        return ops.attend(query, key_value, spans, spans, ops.prepare_bias(bias, spans, torch.float32), rate)

    # With one-hot values, the output holds the weights of `size` keys after dropout.
    one_hot = torch.eye(length, device=device)[:, None, None].expand(-1, 2, 2, -1).split(size, dim=3)
    kept = torch.cat([attend(part.contiguous()) for part in one_hot], 2).transpose(0, 1) != 0
    output = attend(key_value)
    scores = torch.einsum("qhd,khd->hqk", query, key_value[:, 0]) + bias.matrix(length, length)
    expected = torch.einsum("hqk,khd->qhd", scores.softmax(-1) * kept / (1 - rate), key_value[:, 1])
    torch.testing.assert_close(output, expected, rtol=1e-3, atol=1e-5)
    upstream, inputs = torch.randn_like(output), [query, key_value, bias.attention.relative_attention_bias.weight]
    ours, theirs = (torch.autograd.grad(result, inputs, upstream) for result in (output, expected))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)

    mask = kept.float().cpu().numpy()
    assert mask.mean() == pytest.approx(1 - rate, abs=0.01)
    for other in (np.roll(mask, 1, 0), *(np.roll(mask, shift, axis) for shift in (1, 64) for axis in (1, 2))):
        assert abs(np.corrcoef(mask.ravel(), other.ravel())[0, 1]) < 0.03


def test_row_dropout_is_the_same_mask_forwards_and_backwards(ops):
    update = torch.ones(40, 300, device=pick_device(), requires_grad=True)
    summed, _ = ops.add_norm(torch.zeros_like(update), update, torch.ones_like(update[0]), 1e-6, 0.2)
    activated = ops.activate(update * 1, False, 0.2)
    for output in (summed, activated):
        assert (output == 0).float().mean().item() == pytest.approx(0.2, abs=0.015)
        assert output.max().item() == pytest.approx(1.25)
        torch.testing.assert_close(torch.autograd.grad(output.sum(), update)[0], output)
    assert not torch.equal(summed, activated)
