"""The errors that users are meant to read."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# In an address: a user and password before the host, and a signature or token in the query.
_CREDENTIALS = re.compile(
    r"(?<=://)[^\s/@:]*:[^\s@]*(?=@)|(?<=[?&])[\w-]*(?:signature|credential|token|key)\w*=[^\s&'\"]+", re.IGNORECASE
)


class FactsumError(Exception):
    """A fault that the user can mend. The message says what is wrong and where; commands print it alone."""

    def __init__(self, message: str) -> None:
        super().__init__(_CREDENTIALS.sub("***", message))


class SourcesFailed(FactsumError):
    """Some sources failed, and all other work was done."""

    def __init__(self, result: dict[str, Any]) -> None:
        super().__init__("\n".join(["not every source could be gathered:", *result["failures"]]))
        self.result = result


class LossDiverged(FactsumError):
    """Training met a value that is not finite."""


@contextmanager
def resumable(place: object) -> Iterator[None]:
    """Around work that keeps what it has finished in `place`: a fault of storage then says how to go on."""
    try:
        yield
    except OSError as error:
        remedy = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Check the storage"
        raise FactsumError(f"cannot work in {place}: {error}. {remedy}, and repeat the command to go on") from None
