"""The log file in `--out`: everything that a command says, with the time."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from factsum_ray import progress
from factsum_ray.store.location import Location

LOG = "factsum.log"
SECONDS_BETWEEN_UPLOADS = 30


class _Log:
    def __init__(self, file: Location) -> None:
        self.file, self.waiting, self.written_at, self.lock = file, b"", time.monotonic(), threading.Lock()

    def add(self, message: str) -> None:
        with self.lock:
            self.waiting += f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}\n".encode(errors="replace")
        if not self.file.is_remote or time.monotonic() - self.written_at > SECONDS_BETWEEN_UPLOADS:
            self.write()

    def write(self) -> None:
        with self.lock, suppress(OSError):  # the work meets a full disk too, and says so
            self.written_at = time.monotonic()
            if self.file.is_remote:  # S3 cannot append
                self.file.write_bytes((self.file.read_bytes() if self.file.exists() else b"") + self.waiting)
            else:
                with Path(self.file.path).open("ab") as file:
                    file.write(self.waiting)
            self.waiting = b""


@contextmanager
def logged(file: Location) -> Iterator[None]:
    """Adds what is said meanwhile to the file, and the error that ends it, if any."""
    log, is_reachable = _Log(file), True
    progress.listeners.append(log.add)
    try:
        yield
    except BaseException as error:
        is_reachable = not (file.is_remote and isinstance(error, OSError))  # asking S3 again would take minutes
        if is_reachable:
            log.add(f"stopped: {str(error) or type(error).__name__}")
        raise
    finally:
        progress.listeners.remove(log.add)
        if is_reachable:
            log.write()
