import numpy as np
import pyarrow as pa
import pytest

from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.baselines import BASELINES
from factsum_ray.evaluate.comparison import compare_arms

# Rows differ far more than arms do, so only a paired interval can tell the arms apart.
DIFFICULTY = np.random.default_rng(0).uniform(0.1, 0.8, 60)


def slim(gain, ids=range(60), split="test"):
    gains = np.broadcast_to(gain, 60)
    return pa.Table.from_pylist(
        [
            {"id": str(id_), "split": split, "has_claim": False}
            | {"rouge-raw/model": [0.9, 0.2, DIFFICULTY[id_] + gains[id_]] * 3}
            | {f"rouge-raw/{system}": [0.05] * 9 for system in BASELINES}
            for id_ in ids
        ]
    )


def compare(arms):
    rows = compare_arms(arms, "plain", "rouge-raw", 300, 0).rows
    return {(row.split, row.name): row for row in rows}


def test_rows_are_paired_by_id_and_seeds_are_averaged():
    noise = np.tile([0.02, -0.02], 30)
    better = [slim(0.01, range(59, -1, -1)), slim(0.03, range(10, 60))]
    rows = compare({"better": better, "plain": [slim(0)], "noisy": [slim(noise)]})
    score = rows["test", "better"].scores["rouge2"]
    assert (rows["test", "better"].rows, rows["test", "better"].seeds) == (50, 2)
    assert (score.p, score.r, score.f) == pytest.approx((90, 20, 100 * DIFFICULTY[10:].mean() + 2))
    assert (score.difference, score.low, score.high, score.spread) == pytest.approx((2, 2, 2, 2**0.5))
    assert score.excludes_zero
    assert not rows["test", "noisy"].scores["rouge1"].excludes_zero
    assert rows["test", "plain"].kind == "baseline"
    assert rows["test", "plain"].scores["rouge1"].spread is None
    assert rows["test", "textrank"].scores["rougeL"].f == pytest.approx(5)
    assert rows["test", "textrank"].scores["rougeL"].excludes_zero


def test_equal_arms_show_no_difference():
    rows = compare({"plain": [slim(0, [3])], "same": [slim(0, [3])] * 7})
    assert not rows["test", "same"].scores["rouge1"].excludes_zero


def test_splits_are_compared_apart():
    def arm(inside, outside):
        return [pa.concat_tables([slim(inside, range(30)), slim(outside, range(30, 60), "oodtest")])]

    rows = compare({"plain": arm(0, 0), "other": arm(0.01, -0.04)})
    assert [rows[split, "other"].scores["rouge1"].difference for split in ("test", "oodtest")] == pytest.approx([1, -4])


@pytest.mark.parametrize(
    ("arms", "message"),
    [
        ({"other": [slim(0)]}, "not an arm"),
        ({"plain": [slim(0)], "other": [slim(0).drop_columns("rouge-raw/model")]}, "'other' has no 'rouge-raw'"),
        ({"plain": [slim(0, [1])], "other": [slim(0, [2])]}, "no scored row in common"),
    ],
)
def test_refusals(arms, message):
    with pytest.raises(FactsumError, match=message):
        compare(arms)
