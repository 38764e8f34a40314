import copy
import logging
from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX.proto.event_pb2 import Event

from factsum_ray.config import TrainSettings
from factsum_ray.errors import FactsumError
from factsum_ray.seq2seq.models import load_model, save_model
from factsum_ray.seq2seq.packing import group_by_length
from factsum_ray.seq2seq.training import Training
from factsum_ray.stages.training_loops import CURVES, Report, run_loop
from factsum_ray.store.location import Location
from factsum_ray.training.batches import plan_steps, share_of

SETTINGS = TrainSettings(epochs=2, batch_size=8, learning_rate=5e-3, precision="fp32")
lengths_lists = st.lists(st.integers(1, 100), max_size=40).map(lambda lengths: np.array(lengths, int))


@given(st.integers(1, 200), st.integers(1, 30), st.integers(1, 3))
def test_every_row_comes_once_an_epoch(rows, batch_size, epochs):
    steps = list(plan_steps(rows, batch_size, epochs, seed=0))
    assert all(0 < len(step) <= batch_size for step in steps)
    assert (np.sort(np.concatenate(steps).reshape(epochs, rows)) == np.arange(rows)).all()


@given(lengths_lists, st.integers(1, 9))
def test_workers_share_all_rows_about_evenly(lengths, workers):
    batch = [(np.full(length, row), np.zeros(1)) for row, length in enumerate(lengths)]
    shares = [share_of(batch, rank, workers) for rank in range(workers)]
    assert sorted(source[0] for share in shares for source, _ in share) == list(range(len(lengths)))
    assert np.ptp([sum(len(source) for source, _ in share) for share in shares]) <= lengths.max(initial=0)


@given(lengths_lists, st.integers(1, 300), st.booleans())
def test_groups_keep_the_budget_and_lose_nothing(lengths, budget, padded):
    groups = group_by_length(lengths, budget, padded)
    order = [index for group in groups for index in group]
    assert sorted(order) == list(range(len(lengths)))
    assert list(lengths[order]) == sorted(lengths, reverse=True)
    for group in groups:
        assert len(group) == 1 or (lengths[group].max() * len(group) if padded else lengths[group].sum()) <= budget


@pytest.mark.parametrize(("family", "optimizer"), [("t5", "adamw"), ("mt5", "adafactor"), ("bart", "adamw")])
def test_validation_loss_falls(tiny_model, copying_task, family, optimizer):
    settings = SETTINGS.model_copy(update={"optimizer": optimizer})
    log = Training(tiny_model(family), copying_task(64), copying_task(16, seed=1), settings, seed=0).run()
    first, last = log["validation"]
    assert last["loss"] < first["loss"] < log["history"][0]["loss"] + 0.1
    assert (log["steps"], log["best_step"]) == (16, 16)


def test_a_step_is_the_stock_model_with_clipped_adamw(tiny_model, copying_task):
    rows, ours, theirs = copying_task(8), tiny_model("t5"), tiny_model("t5")
    settings = SETTINGS.model_copy(update={"dropout": 0.0, "schedule": "constant", "token_budget": 60})
    Training(ours, rows, copying_task(0), settings, seed=0).run()

    optimizer = torch.optim.AdamW(theirs.parameters(), settings.learning_rate, weight_decay=0)
    pairs = [
        [torch.tensor(side, device=ours.device).long()[None] for side in pair] for pair in rows.pairs(range(8), [0])
    ]
    for _ in range(2):
        loss = sum(theirs(source, labels=target).loss * target.numel() for source, target in pairs)
        (loss / sum(target.numel() for _, target in pairs)).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=2e-4, rtol=0)


def test_the_best_weights_are_kept(tiny_model, copying_task):
    model, validation = tiny_model("t5"), copying_task(32, seed=1)
    overfitting = SETTINGS.model_copy(update={"epochs": 40, "learning_rate": 3e-2, "dropout": 0.0})
    training = Training(model, copying_task(2), validation, overfitting, seed=0)
    log = training.run()
    best = min(log["validation"], key=lambda point: point["loss"])
    assert log["best_step"] == best["step"] < log["steps"]
    pairs = validation.pairs(range(32), [0])
    assert training.objective.evaluate(pairs).item() / len(validation.targets) == pytest.approx(best["loss"], rel=1e-4)


def test_a_resumed_run_reaches_the_same_weights(tiny_model, copying_task):
    settings, states = SETTINGS.model_copy(update={"checkpoint_minutes": 0}), []
    whole, resumed = (
        Training(tiny_model("t5").cpu(), copying_task(24), copying_task(4, seed=1), settings, seed=3) for _ in range(2)
    )
    log = whole.run(on_checkpoint=lambda state: states.append(copy.deepcopy(state)))
    resumed.restore(states[3])
    assert resumed.run()["history"] == log["history"]
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_a_loss_that_is_not_finite_stops_the_run(tiny_model, copying_task):
    model = tiny_model("t5")
    model.shared.weight.data[3] = torch.inf
    with pytest.raises(FactsumError, match=r"lower train\.learning_rate"):
        Training(model, copying_task(8), copying_task(0), SETTINGS, seed=0).run()


def test_weights_that_the_last_update_spoils_are_not_kept(tiny_model, copying_task):
    model = tiny_model("t5")
    model.shared.weight.register_hook(lambda gradient: gradient * torch.nan)
    settings = SETTINGS.model_copy(update={"epochs": 1, "batch_size": 8})
    with pytest.raises(FactsumError, match="by step 1"):
        Training(model, copying_task(8), copying_task(0), settings, seed=0).run()


def read_curves(folder):
    """Each curve's steps and values. A record is its length, a checksum, an event and another checksum."""
    curves = defaultdict(list)
    for file in folder.files():
        content = file.read_bytes()
        while content:
            size = int.from_bytes(content[:8], "little")
            event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
            for value in event.summary.value:
                curves[value.tag].append({"step": event.step, "loss": pytest.approx(value.simple_value)})
    return curves


@pytest.mark.parametrize("on_s3", [False, True])
def test_curves_show_while_training_runs_and_survive_a_resume(
    tiny_model, copying_task, tmp_path, request, monkeypatch, on_s3
):
    folder = Location.of(f"{request.getfixturevalue('bucket')}/curves" if on_s3 else tmp_path)
    settings = SETTINGS.model_copy(update={"checkpoint_minutes": 0})
    monkeypatch.setattr("factsum_ray.training.curves.SECONDS_BETWEEN_FILES", 0)

    def train(last_step):
        def watch(done, total, note):
            assert [point["step"] for point in read_curves(folder / CURVES)["loss/train"]] == [*range(1, done + 1)]
            if done == last_step:
                raise InterruptedError

        training = Training(tiny_model("t5").cpu(), copying_task(24), copying_task(4, seed=1), settings, seed=0)
        return run_loop(training, folder / "checkpoints", Report(watch, print))

    with pytest.raises(InterruptedError):
        train(5)
    log, curves = train(None), read_curves(folder / CURVES)
    assert log["resumed_at_step"] == 4
    assert (curves["loss/train"], curves["loss/validation"]) == (log["history"], log["validation"])
    assert len(curves["learning_rate"]) == len(curves["tokens_per_second"]) == 6
    assert len((folder / CURVES).files()) == 1


def test_loading_a_model_leaves_the_users_logging_alone(tiny_model, tmp_path, caplog, capfd):
    save_model(model := tiny_model("t5"), model.config, tmp_path)
    with caplog.at_level(logging.INFO, "transformers"):
        load_model(str(tmp_path), torch.device("cpu"))
        assert logging.getLogger("transformers").level == logging.INFO
    assert not capfd.readouterr().err
