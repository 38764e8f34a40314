"""Any publisher's page: schema.org ClaimReview gives the claim and the verdict, and the main text is the report."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from factsum_ray.corpus.cleaning import clean_line, tidy
from factsum_ray.corpus.dates import normalise_date
from factsum_ray.corpus.pages.parsing import (
    NotAFactCheck,
    Page,
    Rows,
    Unparsable,
    language_of,
    main_text,
    stated_addresses,
)
from factsum_ray.store.steps import fingerprint

MOST_CLAIMS = 100  # on a page; each becomes a record that holds the whole report
# It must have a path, because some sites give their home page as every page's address.
_PAGE_ADDRESS = re.compile(r"https?://[^/\s\[\]]+/[^\s#]", re.IGNORECASE)
_TRACKING = re.compile(r"(?:^|&)(?:utm_|itm_|fbclid|gclid)[^&]*")
_parse_json = json.JSONDecoder(strict=False).raw_decode  # line breaks in strings and a closing semicolon are common


def parse(page: Page, address: str = "") -> Rows:
    """Returns one row for each claim that the page reviews."""
    reviews = find_reviews(page)
    if not reviews:
        if any('"claimReviewed"' in script for script in _scripts(page)):
            raise Unparsable("its ClaimReview markup is not JSON, or names no claim")
        raise NotAFactCheck("it has no ClaimReview markup")
    if len(reviews) > MOST_CLAIMS:
        raise Unparsable(f"it reviews {len(reviews):,} claims; the limit is {MOST_CLAIMS}")
    if not (report := main_text(page)):
        raise Unparsable("it has ClaimReview markup, but no main text")
    url = next(filter(_PAGE_ADDRESS.match, [*stated_addresses(page), reviews[0]["url"]]), address)
    name = f"claimreview-{fingerprint(_identity(url) or reviews[0]['claim'])}"
    shared = {"report": report, "justification": "", "url": url, "language": language_of(page, report)}
    return [
        {"id": name + (f"-{place}" if place > 1 else "")} | review | shared for place, review in enumerate(reviews, 1)
    ]


def find_reviews(page: Page) -> list[dict[str, str]]:
    """Returns the claim, verdict, speaker, date and url of each distinct claim in the page's JSON-LD."""
    nodes = [node for script in _scripts(page) for node in _objects(script)]
    # An object may be given once and referred to by its id.
    by_id = {node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and len(node) > 1}

    def look_up(value: Any, *path: str) -> Any:
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict):
            return value if path in ((), ("name",)) else None
        value = by_id.get(str(value.get("@id")), {}) | value
        return look_up(value.get(path[0]), *path[1:]) if path else value.get("@value")

    def text(node: Any, *path: str) -> str:
        return "" if (value := look_up(node, *path)) is None else clean_line(str(value))

    reviews: dict[str, dict[str, str]] = {}
    for node in nodes:
        if "ClaimReview" in str(node.get("@type")) and (claim := text(node, "claimReviewed")):
            review = {
                "claim": claim,
                "verdict": text(node, "reviewRating", "alternateName") or text(node, "reviewRating", "name"),
                "speaker": text(node, "itemReviewed", "author", "name"),
                "date": normalise_date(text(node, "datePublished")),
                "url": tidy(str(look_up(node, "url") or "")),
            }
            reviews.setdefault(claim, review)
    return list(reviews.values())


def _scripts(page: Page) -> list[str]:
    return [script.text() for script in page.css('script[type*="ld+json" i]')]


def _objects(script: str) -> Iterator[dict[str, Any]]:
    try:
        waiting = [_parse_json(re.sub(r"^[^\[{]*(?:\[CDATA\[[^\[{]*)?", "", script))[0]]
    except (ValueError, RecursionError):
        return
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            value = list(value.values())
        if isinstance(value, list):
            waiting.extend(reversed(value))


def _identity(url: str) -> str:
    """Returns the address without its scheme, `www.`, trailing slash and tracking parameters."""
    parts = urlsplit(url)
    query = _TRACKING.sub("", parts.query).lstrip("&")
    return parts.netloc.lower().removeprefix("www.") + unquote(parts.path).rstrip("/") + (query and f"?{query}")
