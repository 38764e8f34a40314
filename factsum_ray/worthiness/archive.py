"""The nearest existing fact-checks of a sentence, from any corpus that has claims."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.commands.read import files_and_rows
from factsum_ray.config import DataSettings
from factsum_ray.corpus.cleaning import clean_line, tidy
from factsum_ray.corpus.columns import choose_columns, column_name
from factsum_ray.corpus.dates import normalise_date
from factsum_ray.corpus.formats import read_rows
from factsum_ray.corpus.record import SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.nights.similar import INDEX, SHOWN, Searcher, index_rows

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
    """Reports are neither needed nor cleaned, which would take most of the time."""
    settings = DataSettings()
    without = 0
    for row in _rows(source):
        columns = choose_columns(row, settings)
        cells = {field: row.get(columns.get(field, "")) for field in SHOWN}
        texts = {field: "" if cell is None else tidy(str(cell)) for field, cell in cells.items()}
        if claim := clean_line(texts["claim"]):
            yield texts | {"claim": claim, "date": normalise_date(texts["date"]), "language": "en"}
        else:
            without += 1
    if without:
        progress.say(f"archive: {without:,} rows have no claim")


def _rows(source: Source) -> Iterator[Mapping[str, Any]]:
    files, rows = files_and_rows(source)
    for entry in (entry for file in files for entry in read_rows(file)):
        if isinstance(entry, SetAside):
            progress.say(f"archive: set aside: {entry}")
        else:
            yield entry[1]
    yield from ({column_name(name): cell for name, cell in row.items()} for row in rows)
