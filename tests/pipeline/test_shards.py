import os
from collections import Counter
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import Recipe
from factsum_ray.corpus.sharding import Note, _find_repeats
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.executor import Engine
from factsum_ray.errors import FactsumError
from factsum_ray.grouping import within_budget
from factsum_ray.stages.base import Hardware, Job, Stage
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run
from factsum_ray.store.shards import Shards


@given(st.lists(st.integers(1, 9), max_size=30), st.integers(0, 20))
def test_groups_keep_the_order_and_the_limit(sizes, limit):
    groups = list(within_budget(range(len(sizes)), limit, sizes.__getitem__))
    assert [key for group in groups for key in group] == list(range(len(sizes)))
    assert all(len(group) == 1 or sum(sizes[key] for key in group) <= limit for group in groups)


@given(st.lists(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=6), max_size=5))
def test_of_rows_with_one_id_the_first_reviewed_one_stays_or_else_the_first(shards):
    notes = {
        str(name): Note(
            np.array([row[0] for row in rows], np.uint64),
            np.array([row[1] for row in rows]),
            Counter(),
            Counter(),
            0,
            {},
        )
        for name, rows in enumerate(shards)
    }
    dropped = {(int(name), place) for name, places in _find_repeats(notes).items() for place in places}
    rows = sorted(
        (not reviewed, name, place, key) for name, own in enumerate(shards) for place, (key, reviewed) in enumerate(own)
    )
    winners = {key: (name, place) for _, name, place, key in reversed(rows)}
    assert dropped == {(name, place) for _, name, place, _ in rows} - set(winners.values())


def test_a_step_goes_on_after_a_worker_dies_but_not_for_ever(head, tmp_path):
    source, names = Location.of(tmp_path / "read-0"), [f"part-{number}" for number in range(4)]
    for number, name in enumerate(names):
        (source / name).write_table(pa.table({"split": ["train", "test"], "value": [number, -1]}))
    shards = Shards(source, {name: {"train": 1, "test": 1} for name in names}, ["train"])
    died = tmp_path / "died"

    def die_once(table):
        if table["value"][0].as_py() == 2 and not died.exists():
            died.touch()
            os._exit(1)
        return table

    def stage_of(function):
        class Calling(Stage):
            name, hardware = "step", Hardware(slow_setup=True)
            apply = staticmethod(function)

        return Calling(Job(Recipe(), Run.blank()))

    target = Location.of(tmp_path / "step-0")
    (target / names[0]).write_table(pa.table({"split": ["train"], "value": [100]}))  # from an interrupted attempt
    with patch.dict(os.environ, head), Cluster() as cluster:
        Engine(cluster).transform(stage_of(die_once), shards, target)
        with pytest.raises(FactsumError, match="keeps dying"):
            Engine(cluster).transform(stage_of(lambda table: os._exit(1)), shards.part(names[:1]), target / "other")
        running = Engine(cluster).each(lambda: abs, [-1, -2, -3])
        next(running)
        cluster.stop()  # as a comparison does when another arm fails
        with pytest.raises(FactsumError, match="stopped"):
            next(running)
    assert died.exists()
    assert pa.concat_tables(shards.at(target).tables())["value"].to_pylist() == [100, 1, 2, 3]
