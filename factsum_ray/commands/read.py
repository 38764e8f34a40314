"""Records from files or from memory, with each row that is set aside named on standard error."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings, Recipe
from factsum_ray.corpus.inputs import find_inputs
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.record import SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location


def read_source(source: Source, settings: Iterable[str]) -> Iterator[dict[str, Any]]:
    return records_of(source, Recipe().override(settings, only=("data.",)).data, foreign_pages=True)


def records_of(source: Source, settings: DataSettings, foreign_pages: bool = False) -> Iterator[dict[str, Any]]:
    files, rows = files_and_rows(source)
    used = failed = 0
    for entry in read_records(files, settings, rows, foreign_pages):
        if isinstance(entry, SetAside):
            failed += 1
            progress.say(f"set aside: {entry}")
        else:
            used += 1
            yield dict(entry)
    if failed > used:
        raise FactsumError(f"{failed:,} of {failed + used:,} rows cannot be used")


def files_and_rows(source: Source) -> tuple[list[Location], list[Mapping[str, Any]]]:
    items: list[Any] = [source] if isinstance(source, str | os.PathLike | Mapping) else list(source)
    paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    return list(find_inputs(paths)) if paths else [], [
        item for item in items if not isinstance(item, str | os.PathLike)
    ]
