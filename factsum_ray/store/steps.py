"""Step folders. One is named by a hash of all that decides its content, and is done once its marker exists."""

import hashlib
import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from factsum_ray.config import flatten
from factsum_ray.store.location import Location

MARKER = "done.json"
MARKER_FORMAT = 1


@dataclass(frozen=True)
class Step:
    name: str
    folder: Location
    result: dict[str, Any]
    seconds: float  # that the work took, whenever it was done
    reused: bool


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class StepStore:
    def __init__(self, out: Location, say: Callable[[str], None]) -> None:
        self.root, self.say = out / "steps", say
        self.locks: defaultdict[Location, threading.Lock] = defaultdict(threading.Lock)

    def run(
        self,
        name: str,
        version: int,
        settings: dict[str, Any],
        inputs: Mapping[str, str],
        work: Callable[[Location], dict[str, Any]],
    ) -> Step:
        """Calls `work` with the step's folder unless the step is done. `inputs` are fingerprints of what it reads."""
        spec = json.loads(json.dumps({"version": version, "settings": flatten(settings), "inputs": dict(inputs)}))
        folder = self.root / f"{name}-{fingerprint(spec)}"
        # Of two arms that need the same step, one does it and the other waits.
        with self.locks[folder]:
            if marker := self._sound_marker(folder):
                self.say(f"{name}: done before")
                return Step(name, folder, marker["result"], marker["seconds"], reused=True)
            if reason := self._what_changed(name, spec):
                self.say(f"{name}: runs again because {reason}")
            started = time.perf_counter()
            result = work(folder)
            seconds = round(time.perf_counter() - started, 2)
            marker = {"format": MARKER_FORMAT, **spec, "result": result, "seconds": seconds, "files": _sizes(folder)}
            (folder / MARKER).write_json(marker)
            self.say(f"{name}: finished in {seconds:.1f} s")
            return Step(name, folder, result, seconds, reused=False)

    def _sound_marker(self, folder: Location) -> dict[str, Any] | None:
        if not (folder / MARKER).exists():
            return None
        marker, sizes = _read_marker(folder), _sizes(folder)
        damaged = [name for name, size in marker["files"].items() if sizes.get(name) != size] if marker else [MARKER]
        if not damaged:
            return marker
        self.say(f"{folder.name}: {damaged[0]} is missing or damaged, so the step runs again")
        folder.delete()
        return None

    def _what_changed(self, name: str, spec: dict[str, Any]) -> str:
        """How this step differs from the most similar one that was done before."""
        earlier = (_read_marker(folder) for folder in self.root.children() if folder.name.rpartition("-")[0] == name)
        differences = sorted((_differences(marker, spec) for marker in earlier if marker), key=len)
        return "; ".join(differences[0]) if differences else ""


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
    except (FileNotFoundError, TypeError, ValueError):
        return None


def _sizes(folder: Location) -> dict[str, int]:
    # Hidden files are writes that a crash cut short.
    files = {
        file: size for file, size in folder.files().items() if not file.name.startswith(".") and file.name != MARKER
    }
    return {file.uri.removeprefix(f"{folder}/"): size for file, size in files.items()}
