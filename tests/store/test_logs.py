import pytest

from factsum_ray import FactsumError, progress
from factsum_ray.store.location import Location
from factsum_ray.store.logs import logged


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_log_keeps_every_command_with_its_details_and_its_error(request, tmp_path, capsys, on_s3):
    file = Location.of(request.getfixturevalue("bucket") if on_s3 else tmp_path) / "logged.log"
    with logged(file):
        progress.say("first")
        progress.detail("unseen")
    progress.say("between")
    with pytest.raises(FactsumError), logged(file):
        raise FactsumError("no room")
    assert [line.partition(" ")[2] for line in file.read_bytes().decode().splitlines()] == [
        "first",
        "unseen",
        "stopped: no room",
    ]
    assert "unseen" not in capsys.readouterr().err
