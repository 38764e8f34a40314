"""What the parsers of pages share."""

import codecs
import re
import warnings
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from factsum_ray.corpus.cleaning import tidy
from factsum_ray.corpus.identifying import identify_language
from factsum_ray.errors import FactsumError

MAX_PAGE_BYTES = 10 << 20
MAX_TAGS = 100_000  # parsing time grows with the square of the nesting depth
_NO_SCHEME = re.compile(r"^(?://)?(?=[\w-]+\.[\w.-]+/)")

Page = LexborHTMLParser
Rows = list[dict[str, Any]]


class NotAFactCheck(FactsumError):
    """A page with no sign of a fact-check. Many of them in a row are a sign of a new layout."""


class OtherKind(NotAFactCheck):
    """A page that is clearly something else, such as a tracked promise. It is no sign of a new layout."""


class Unparsable(FactsumError):
    """A page that should hold a fact-check, and in which none can be found."""


def open_page(body: bytes, charset: str = "") -> Page:
    """Returns the parsed page. `charset`, from the HTTP header, overrides the one that the page declares."""
    if len(body) > MAX_PAGE_BYTES or body.count(b"<") > MAX_TAGS:
        raise Unparsable(f"the page is over the limit of {MAX_PAGE_BYTES:,} bytes or {MAX_TAGS:,} tags")
    with suppress(LookupError, ValueError):
        return Page(body.decode(codecs.lookup(charset).name, "replace"))
    return Page(body, encoding=True)


def attribute(page: Page, selector: str, name: str) -> str:
    node = page.css_first(selector)
    return (node.attributes.get(name) or "").strip() if node else ""


def line_of(page: Page, selector: str) -> str:
    node = page.css_first(selector)
    return " ".join(node.text().split()) if node else ""


def stated_addresses(page: Page) -> list[str]:
    """Returns the page's `og:url` and its canonical link. A missing one is an empty string."""
    found = attribute(page, 'meta[property="og:url"]', "content"), attribute(page, 'link[rel="canonical"]', "href")
    return [_NO_SCHEME.sub("https://", address) for address in found]


def main_text(page: Page) -> str:
    with warnings.catch_warnings(action="ignore"):  # it warns about a proxy for its downloader, which we do not use
        import trafilatura  # slow to import

    return tidy(trafilatura.extract(page.html, include_comments=False, include_tables=False) or "")


def language_of(page: Page, report: str) -> str:
    """Returns the language of the text. `lang` is only a fall-back, since a site gives all its pages the same."""
    return identify_language(report) or attribute(page, "html", "lang").partition("-")[0].lower() or "en"
