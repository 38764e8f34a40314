"""What the verbs take. This module imports no library, so that `factsum --help` answers at once."""

import os
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

Place = str | os.PathLike[str]
# A file or folder, a record, a table, or several of these. Naming the table types would import their libraries.
Source: TypeAlias = Any

CLUSTER_FROM = 2000  # records to summarise; fewer are done before a cluster would have started


def version(library: str = "factsum-ray") -> str:
    from importlib import metadata

    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:  # code that came with --working-dir is not installed
        return "not installed"


def is_setting(word: str) -> bool:
    return bool(re.match(r"[\w.]+=", word)) and not os.path.exists(word)  # noqa: PTH110 (pathlib raises on long names)


def split_words(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """A command's file names, and its `key=value` settings."""
    return [word for word in words if not is_setting(word)], list(filter(is_setting, words))
