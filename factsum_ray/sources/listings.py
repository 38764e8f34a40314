"""Feeds, sitemaps and plain lists: addresses, each with the time of its last change if that is given."""

import gzip
import io
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urldefrag, urljoin

from lxml import etree

from factsum_ray.sources.client import MAX_BYTES, FetchError

_XML_ROOT = re.compile(rb"<(?:\w+:)?(?:rss|feed|RDF|urlset|sitemapindex|(html))\b", re.IGNORECASE)
_TIMES = ("lastmod", "updated", "modified", "pubDate", "published", "date", "publication_date")


@dataclass(frozen=True)
class Link:
    url: str
    listed: str = ""  # in UTC, so that times compare as text
    is_listing: bool = False


def read_listing(body: bytes, address: str) -> list[Link] | None:
    """Returns the links, newest first, or None if this is a web page."""
    try:
        if body.startswith(b"\x1f\x8b"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
        if len(body) > MAX_BYTES:
            raise FetchError(f"{address}: unpacked, it is over the limit of {MAX_BYTES:,} bytes")
        body = body.removeprefix(b"\xef\xbb\xbf").strip()
        if not body.startswith(b"<"):
            lines = map(str.strip, body.decode(errors="replace").splitlines())
            return [Link(resolve("", line)) for line in lines if line and not line.startswith("#")]
        if not (root := _XML_ROOT.search(body[:4096])) or root[1]:
            return None
        tree = etree.fromstring(body, etree.XMLParser(resolve_entities=False, no_network=True))
    except (OSError, EOFError, zlib.error, etree.XMLSyntaxError) as error:
        raise FetchError(f"{address}: not a readable feed or sitemap: {error}") from None
    links = [_link(item, address) for item in tree.iter("{*}item", "{*}entry", "{*}url", "{*}sitemap")]
    return sorted(filter(None, links), key=lambda link: link.listed, reverse=True)


def resolve(base: str, href: str) -> str:
    with suppress(ValueError):  # a malformed address is returned as it is, and the client refuses it
        return urldefrag(urljoin(base, href.strip())).url
    return href


def _link(item: Any, base: str) -> Link | None:
    alternates = [link.get("href") for link in item.iterfind("{*}link") if link.get("rel", "alternate") == "alternate"]
    guids = [guid.text for guid in item.iterfind("{*}guid") if guid.get("isPermaLink") != "false"]
    if not (href := next(filter(None, [item.findtext("{*}loc"), item.findtext("{*}link"), *alternates, *guids]), "")):
        return None
    times = [_utc(stamp.text or "") for stamp in item.iter(*(f"{{*}}{name}" for name in _TIMES))]
    return Link(resolve(base, href), max(times, default=""), etree.QName(item).localname == "sitemap")


def _utc(text: str) -> str:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(timespec="seconds")
    return ""
