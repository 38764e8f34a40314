import torch

from factsum_ray.store.location import Location
from factsum_ray.training.checkpoints import load_checkpoint, save_checkpoint


def state(step):
    return {"log": {"steps": step}, "weights": [torch.full((300,), float(step))]}


def test_only_the_last_checkpoint_is_kept(tmp_path):
    folder = Location.of(tmp_path)
    assert load_checkpoint(folder) is None
    for step in (9, 10, 200):
        save_checkpoint(state(step), folder)
        assert len(folder.files()) == 1
        assert load_checkpoint(folder)["weights"][0][0] == step


def test_a_checkpoint_that_was_cut_short_gives_way_to_the_one_before(tmp_path):
    folder = Location.of(tmp_path)
    save_checkpoint(state(2), folder)
    (newer,) = folder.files()
    whole = newer.read_bytes()
    # As version 0.1.0 named them.
    (older := tmp_path / "checkpoint_2027-01-01_10-00-00.000000").mkdir()
    torch.save(state(1), older / "state.pt")
    assert load_checkpoint(folder)["log"]["steps"] == 2
    for size in range(0, len(whole) - 1, 97):
        newer.write_bytes(whole[:size])
        assert load_checkpoint(folder)["log"]["steps"] == 1
