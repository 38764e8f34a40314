"""`factsum read`: the records as every other command sees them, with the input's own columns."""

from collections.abc import Iterable, Iterator
from typing import Any

from factsum_ray.arguments import Source
from factsum_ray.config import Recipe
from factsum_ray.corpus.input_columns import unpacked
from factsum_ray.corpus.reading import usable_records


def read_source(source: Source, settings: Iterable[str]) -> Iterator[dict[str, Any]]:
    data = Recipe().override(settings, only=("data.",)).data
    return map(unpacked, usable_records(source, data, foreign_pages=True))
