"""A lock between processes, on a disk or on S3. If its holder is killed, nobody has to clear it by hand."""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location

BEAT_SECONDS = 2.0
SILENT_SECONDS = 15.0  # after which a holder on S3 counts as dead
REVOKED = ".revoked"


@contextmanager
def locked(lock: Location, on_wait: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Waits for the lock. Yields a check to call before declaring work done, which raises if the lock was lost."""
    if lock.is_remote:
        with _Claim(lock, on_wait) as claim:
            yield claim.require_held
        return
    Path(lock.parent.path).mkdir(parents=True, exist_ok=True)
    # The system frees it when its holder dies. The suffix avoids the lock's folder in a run copied from S3.
    file = FileLock(f"{lock.path}.lock")
    try:
        held = file.acquire(blocking=False)
    except Timeout:
        on_wait()
        held = file.acquire()
    with held:
        yield lambda: None


class _Claim:
    """Each process writes a marker file and then lists the folder. It has the lock if it finds no other marker.

    If two try at once, at least one sees the other. Ages come from the server's clock, so the machines' clocks may
    differ. It uses no conditional writes, which some servers lack.
    """

    def __init__(self, folder: Location, on_wait: Callable[[], None]) -> None:
        self.folder, self.on_wait = folder, cache(on_wait)  # called once, however long the wait
        self.released = threading.Event()
        self.beating = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> "_Claim":
        while not self._claim():
            self.on_wait()
            time.sleep(random.uniform(0.1, 1) * BEAT_SECONDS)
        self.beating.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.released.set()
        self.beating.join(SILENT_SECONDS)  # during an outage, do not wait for the thread's retries

    def require_held(self) -> None:
        if _revocation(self.marker).exists():
            raise FactsumError(
                f"another run took over {self.folder.name} while this one could not reach S3: repeat the command"
            )

    def _claim(self) -> bool:
        self.marker = self.folder / uuid.uuid4().hex
        self.marker.write_bytes(b"")
        written = {file: info.mtime.timestamp() for file, info in self.folder.file_details().items()}
        if self.marker not in written:  # the listing was so slow that another process revoked this claim
            return False
        for other in written.keys() - {self.marker}:
            if other.name.endswith(REVOKED) or _revocation(other) in written:
                continue
            if written[self.marker] - written[other] < SILENT_SECONDS:
                self.marker.delete()
                return False
            _revocation(other).write_bytes(b"")  # tells the holder, if it is alive, that it lost the lock
            other.delete()
        return True

    def _beat(self) -> None:
        while not self.released.wait(BEAT_SECONDS):
            with suppress(OSError):
                self.marker.write_bytes(b"")
        with suppress(OSError):
            self.marker.delete()


def _revocation(claim: Location) -> Location:
    return claim.parent / (claim.name + REVOKED)
