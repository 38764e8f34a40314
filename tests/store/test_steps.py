import threading

import pytest

from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location
from factsum_ray.store.models import model_folder, model_revision
from factsum_ray.store.runs import Run
from factsum_ray.store.steps import StepStore, step_spec


class Recorded:
    def __init__(self, place):
        self.said, self.calls = [], 0
        self.store = StepStore(place, self.said.append)

    def run(self, percent=13, source="a", version=1):
        return self.store.run(
            "cut", step_spec(version, {"extract": {"percent": percent}}, {"embed": source}), self.work
        )

    def work(self, folder):
        self.calls += 1
        (folder / "part").write_bytes(b"12345")
        return {"call": self.calls}


def test_a_step_runs_once_and_says_why_it_runs_again(place):
    steps = Recorded(place)
    first, again = steps.run(), steps.run()
    assert (first.reused, again.reused, again.result, steps.calls) == (False, True, {"call": 1}, 1)
    steps.run(percent=11)
    steps.run(percent=11, source="b")
    steps.run(version=2)
    assert [line.partition("because ")[2] for line in steps.said if "because" in line] == [
        "extract.percent changed from 13 to 11",
        "its input 'embed' changed",
        "this release computes it differently",
    ]


@pytest.mark.parametrize("damaged", ["part", "done.json"])
def test_a_damaged_step_runs_again(place, damaged):
    steps = Recorded(place)
    (steps.run().folder / damaged).write_bytes(b"12")
    assert (steps.run().folder / "part").read_bytes() == b"12345"
    assert steps.calls == 2


def test_an_interrupted_write_leaves_what_was_there(place):
    def chunks():
        yield b"half"
        raise KeyboardInterrupt

    (place / "file").write_bytes(b"whole")
    with pytest.raises(KeyboardInterrupt):
        (place / "file").write_chunks(chunks())
    assert {file.name: file.read_bytes() for file in place.files()} == {"file": b"whole"}


def test_arms_that_need_one_step_do_it_once(tmp_path):
    steps = Recorded(Location.of(tmp_path))
    threads = [threading.Thread(target=steps.run) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert steps.calls == 1


def test_a_model_is_known_by_its_bytes(place, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, weights in {"one": b"1", "copy": b"1", "other": b"2"}.items():
        (place / name / "model.safetensors").write_bytes(weights)
    one, copy, other = (model_revision((place / name).uri) for name in ("one", "copy", "other"))
    assert one == copy != other
    assert (model_folder((place / "other").uri) / "model.safetensors").read_bytes() == b"2"


def test_a_run_of_a_later_format_is_refused(place):
    (place / "run.json").write_json({"format": 99})
    with pytest.raises(FactsumError, match="format 99"):
        Run.open(place.uri)
