"""The nearest existing fact-checks of a sentence, from any corpus that has claims."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings
from factsum_ray.corpus.cleaning import clean_line, tidy
from factsum_ray.corpus.columns import choose_columns
from factsum_ray.corpus.dates import normalise_date
from factsum_ray.corpus.reading import source_rows
from factsum_ray.corpus.record import SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.nights.similar import INDEX, SHOWN, Searcher, index_rows
from factsum_ray.store.column_types import json_value

MOST_SHOWN = 3
LEAST_SIMILARITY = 0.25


class Archive:
    def __init__(self, source: Source) -> None:
        claims = pa.Table.from_pylist(list(_claims(source)))
        if not claims.num_rows:
            raise FactsumError("the archive has no claims: it needs a `claim` column")
        self.searcher = Searcher(pa.Table.from_pylist(list(index_rows(claims)), INDEX))

    def nearest(self, text: str) -> list[dict[str, Any]]:
        found = self.searcher.earlier({"id": None, "claim": text, "date": "", "language": "en"})
        return [row for row in found if row["similarity"] >= LEAST_SIMILARITY][:MOST_SHOWN]


def _claims(source: Source) -> Iterator[dict[str, str]]:
    """The fields of each row that has a claim. Reports are left uncleaned, as cleaning would take most of the time."""
    settings = DataSettings()
    without = 0
    for _, entry in source_rows(source):
        if isinstance(entry, SetAside):
            progress.say(f"archive: set aside: {entry}")
            continue
        row = entry[1]
        columns = choose_columns(row, settings)
        cells = {field: row.get(columns.get(field, "")) for field in SHOWN}
        texts = {field: "" if json_value(cell) is None else tidy(str(cell)) for field, cell in cells.items()}
        if claim := clean_line(texts["claim"]):
            yield texts | {"claim": claim, "date": normalise_date(texts["date"]), "language": "en"}
        else:
            without += 1
    if without:
        progress.say(f"archive: {without:,} rows have no claim")
