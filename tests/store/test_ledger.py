import tempfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.errors import FactsumError
from factsum_ray.store.ledger import Conflict, Ledger
from factsum_ray.store.location import Location

SCHEMA = pa.schema([("key", pa.string()), ("value", pa.int64())])


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    return Location.of(f"{request.getfixturevalue('bucket')}/{tmp_path.name}" if request.param == "s3" else tmp_path)


@given(st.lists(st.dictionaries(st.sampled_from("abcdefghijklmnop"), st.integers(0, 9)), max_size=12))
def test_a_ledger_is_a_dictionary(changes):
    with tempfile.TemporaryDirectory() as name:
        ledger, plain = Ledger(Location.of(name), SCHEMA), {}
        for change in changes:
            ledger.commit({"key": key, "value": value} for key, value in change.items())
            plain |= change
        for opened in (ledger, Ledger(Location.of(name), SCHEMA)):
            assert sorted((row["key"], row["value"]) for row in opened.table().to_pylist()) == sorted(plain.items())
            assert {key: opened.get(key)["value"] for key in plain} == plain
        assert sum(file.name.endswith(".parquet") for file in Location.of(name).files()) <= 5


def test_of_two_writers_one_wins_and_the_other_writes_nothing(folder):
    for value in range(2):  # making the head, then replacing it
        winner, loser = Ledger(folder, SCHEMA), Ledger(folder, SCHEMA)
        winner.commit([{"key": "a", "value": value}])
        winner.publish(folder / "view", b"winner")
        with pytest.raises(Conflict):
            loser.commit([{"key": "a", "value": 9}])
        with pytest.raises(Conflict):
            loser.publish(folder / "view", b"loser")
        assert Ledger(folder, SCHEMA).get("a")["value"] == value
        assert (folder / "view").read_bytes() == b"winner"


def test_a_newer_or_damaged_ledger_is_refused(tmp_path):
    Ledger(Location.of(tmp_path), SCHEMA).commit([{"key": "a", "value": 1}])
    next(tmp_path.glob("*.parquet")).unlink()
    with pytest.raises(FactsumError, match="is damaged"):
        Ledger(Location.of(tmp_path), SCHEMA)
    (tmp_path / "head.json").write_text('{"format": 2}')
    with pytest.raises(FactsumError, match="newer factsum-ray"):
        Ledger(Location.of(tmp_path), SCHEMA)
