"""Saved pages, for the readers of files."""

from collections.abc import Iterator
from typing import IO

from factsum_ray.corpus.record import SetAside
from factsum_ray.corpus.tables import Row
from factsum_ray.sources import claimreview, politifact
from factsum_ray.sources.pages import MAX_PAGE_BYTES, NotAFactCheck, Unparsable, open_page

NOT_A_FACT_CHECK, UNPARSABLE = "not a fact-check", "unparsable page"


def saved_rows(stream: IO[bytes], file: str) -> Iterator[Row | SetAside]:
    try:
        page = open_page(stream.read(MAX_PAGE_BYTES + 1))
        yield from enumerate((politifact if politifact.is_own(page) else claimreview).parse(page), 1)
    except (NotAFactCheck, Unparsable) as error:
        yield SetAside(file, 1, UNPARSABLE if isinstance(error, Unparsable) else NOT_A_FACT_CHECK, str(error))
