"""Step folders. One is named by a hash of all that decides its content, and is done once its marker exists."""

import hashlib
import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from factsum_ray.config import flatten
from factsum_ray.errors import FactsumError, LossDiverged
from factsum_ray.store.location import Location
from factsum_ray.store.locks import locked

MARKER = "done.json"
MARKER_FORMAT = 1
LOCKS = ".locks"
CURVES = "tensorboard"  # in a training step's folder

Work = Callable[[Location], dict[str, Any]]


@dataclass(frozen=True)
class Step:
    name: str
    folder: Location
    result: dict[str, Any]
    seconds: float  # how long the work took, now or in the run that did it
    reused: bool


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def step_spec(version: int, settings: dict[str, Any], inputs: Mapping[str, str]) -> dict[str, Any]:
    """All that decides a step's result, as its marker stores it. `inputs` are fingerprints of what it reads."""
    return dict(json.loads(json.dumps({"version": version, "settings": flatten(settings), "inputs": dict(inputs)})))


class StepStore:
    def __init__(self, out: Location, say: Callable[[str], None]) -> None:
        self.root, self.say = out / "steps", say
        self.thread_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def folder(self, name: str, spec: dict[str, Any]) -> Location:
        return self.root / f"{name}-{fingerprint(spec)}"

    def find(self, name: str, spec: dict[str, Any]) -> Step | None:
        """The step, if it is done and none of its files is damaged."""
        folder = self.folder(name, spec)
        marker = _read_marker(folder)
        if not marker or _mismatches(marker, folder):
            return None
        return Step(name, folder, marker["result"], marker["seconds"], reused=True)

    def run(self, name: str, spec: dict[str, Any], work: Work) -> Step:
        """Calls `work` with the step's folder, unless the step is done."""
        if not (step := self.find(name, spec)):
            with self.lock(self.folder(name, spec).name) as require_held:
                if not (step := self.find(name, spec)):  # whoever had the lock may have done it
                    return self._make(name, spec, work, require_held)
        self.say(f"{name}: done before")
        return step

    @contextmanager
    def lock(self, name: str) -> Iterator[Callable[[], None]]:
        """Holds a lock against other threads and processes, so that only one of them makes a step."""
        waiting = f"{name}: waiting for another run, which is at work on this or was killed a moment ago"
        with self.thread_locks[name], locked(self.root / LOCKS / name, lambda: self.say(waiting)) as require_held:
            yield require_held

    def _make(self, name: str, spec: dict[str, Any], work: Work, require_held: Callable[[], None]) -> Step:
        folder = self.folder(name, spec)
        if (folder / MARKER).exists():
            damaged = damaged_files(folder)
            self.say(f"{folder.name}: {[*damaged, MARKER][0]} is missing or damaged, so it is made again")
            for file in [*damaged, MARKER]:
                (folder / file).delete()
        elif reason := self.what_changed(name, spec):
            self.say(f"{name}: runs again because {reason}")
        started = time.perf_counter()
        result = work(folder)
        seconds = round(time.perf_counter() - started, 2)
        marker = {"format": MARKER_FORMAT, **spec, "result": result, "seconds": seconds, "files": _sizes(folder)}
        require_held()
        (folder / MARKER).write_json(marker)
        self.say(f"{name}: finished in {seconds:.1f} s")
        return Step(name, folder, result, seconds, reused=False)

    def what_changed(self, name: str, spec: dict[str, Any]) -> str:
        """How this step differs from the most similar one that was done before."""
        earlier = (_read_marker(folder) for folder in self.root.children() if folder.name.rpartition("-")[0] == name)
        differences = sorted((_differences(marker, spec) for marker in earlier if marker), key=len)
        return "; ".join(differences[0]) if differences else ""


@contextmanager
def blaming_damage(steps: Iterable[Step]) -> Iterator[None]:
    """Turns an error into one that names the damaged file, if one of these steps has any."""
    try:
        yield
    except LossDiverged:
        raise
    except Exception as error:
        if isinstance(error, OSError) and not error.errno:  # S3 is out of reach, and asking it again takes minutes
            raise
        for step in steps:
            if damaged := damaged_files(step.folder):
                file = step.folder / damaged[0]
                raise FactsumError(f"{file} is damaged: repeat the command to make it again") from None
        raise


def damaged_files(folder: Location) -> list[str]:
    """The files that a finished step's marker lists, and that are now missing or of another size."""
    marker = _read_marker(folder)
    return _mismatches(marker, folder) if marker else []


def _mismatches(marker: dict[str, Any], folder: Location) -> list[str]:
    sizes = _sizes(folder)
    return [name for name, size in marker["files"].items() if sizes.get(name) != size]


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    if old["version"] != new["version"]:
        return ["this release computes it differently"]
    settings = [
        f"{key} changed from {json.dumps(old['settings'].get(key))} to {json.dumps(new['settings'].get(key))}"
        for key in new["settings"] | old["settings"]
        if old["settings"].get(key) != new["settings"].get(key)
    ]
    inputs = [key for key in new["inputs"] | old["inputs"] if old["inputs"].get(key) != new["inputs"].get(key)]
    return settings + [f"its input '{key}' changed" for key in inputs]


def _read_marker(folder: Location) -> dict[str, Any] | None:
    try:
        return dict((folder / MARKER).read_json())
    except (FileNotFoundError, NotADirectoryError, TypeError, ValueError):
        return None


def _sizes(folder: Location) -> dict[str, int]:
    # Hidden files are writes that a crash cut short. Curves may be deleted, since no result depends on them.
    return {
        file.uri.removeprefix(f"{folder}/"): size
        for file, size in folder.files().items()
        if not file.name.startswith(".") and file.name != MARKER and file.parent != folder / CURVES
    }
