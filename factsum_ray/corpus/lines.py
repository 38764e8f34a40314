"""A text's lines, in bounded memory."""

from collections.abc import Iterator
from typing import IO

from factsum_ray.corpus.record import MAX_STORED_CHARACTERS

LINE_TOO_LONG = f"its line has over {MAX_STORED_CHARACTERS:,} characters"


def bounded_lines(text: IO[str]) -> Iterator[str]:
    """Each line. One that is over `MAX_STORED_CHARACTERS` is cut to one character more than that."""
    while line := text.readline(MAX_STORED_CHARACTERS + 1):
        yield line
        while len(line) > MAX_STORED_CHARACTERS and not line.endswith(("\n", "\r")):
            line = text.readline(MAX_STORED_CHARACTERS + 1)
