"""Reads a saved page as rows, with PolitiFact's parser or ClaimReview's."""

from collections.abc import Iterator
from typing import IO

from factsum_ray.corpus.pages import claimreview, politifact
from factsum_ray.corpus.pages.parsing import MAX_PAGE_BYTES, NotAFactCheck, Unparsable, open_page
from factsum_ray.corpus.record import SetAside
from factsum_ray.corpus.tables import Row

NOT_A_FACT_CHECK, UNPARSABLE = "not a fact-check", "unparsable page"


def saved_rows(stream: IO[bytes], file: str) -> Iterator[Row | SetAside]:
    try:
        page = open_page(stream.read(MAX_PAGE_BYTES + 1))
        yield from enumerate((politifact if politifact.is_politifact(page) else claimreview).parse(page), 1)
    except (NotAFactCheck, Unparsable) as error:
        yield SetAside(file, 1, UNPARSABLE if isinstance(error, Unparsable) else NOT_A_FACT_CHECK, str(error))
