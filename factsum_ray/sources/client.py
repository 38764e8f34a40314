"""The polite HTTP client that every source uses. It goes only to the sites that the user named."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from protego import Protego

from factsum_ray.errors import FactsumError

ROBOT = "factsum-ray"
USER_AGENT = f"{ROBOT}/0.1 (gathers fact-checks to summarise them)"
MAX_BYTES = 50 << 20  # of a reply, unpacked: the most that a sitemap may have
ATTEMPTS = 4
MOST_REDIRECTS = 5
LONGEST_WAIT = 300  # seconds
LEAST_BACK_OFF = 0.1
TIME_OUTS_A_REPLY = 4  # limits the whole body, which may arrive slowly without any single read timing out
_VALIDATORS = ("ETag", "Last-Modified")


class FetchError(FactsumError):
    """This address failed, and may work another time."""


class Refused(FetchError):
    """robots.txt forbids this address, or it is on a site that the user did not name."""


class Gone(FetchError):
    """The site says that there is no such page."""


class _Temporary(Exception):
    """A fault that is worth another attempt."""


@dataclass(frozen=True)
class Reply:
    url: str  # after redirects
    body: bytes
    charset: str = ""
    etag: str = ""
    modified: str = ""
    unchanged: bool = False  # the answer to a conditional request, with no body


def site_of(address: str) -> str:
    """Returns the host and port without `www.`, or an empty string if this is not an HTTP(S) address."""
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(address)
        if url.scheme in ("http", "https") and url.host:
            return url.host.removeprefix("www.") + (f":{url.port}" if url.port else "")
    return ""


class Client:
    def __init__(self, delay: float, timeout: float, contact: str = "") -> None:
        self.delay = self.slowest = delay
        self.timeout = timeout
        self.sites: set[str] = set()
        self._rules: dict[str, Protego] = {}
        self._not_before: dict[str, float] = {}
        agent = f"{USER_AGENT[:-1]}; {contact})" if contact else USER_AGENT
        self.http = httpx.Client(headers={"User-Agent": agent, "Accept-Encoding": "gzip"}, timeout=timeout)

    def allow(self, addresses: Iterable[str]) -> None:
        self.sites.update(filter(None, map(site_of, addresses)))

    def fetch(self, url: str, known: Mapping[str, Any] | None = None, query: Any = None) -> Reply:
        """Sends a GET, conditional on `known`'s `etag` and `modified`, or POSTs `query` as JSON. Returns the reply."""
        conditions = {"If-None-Match": "etag", "If-Modified-Since": "modified"}
        headers = {header: known[name] for header, name in conditions.items() if known and known[name]}
        response, body = self._follow(url, headers, query, obey_robots=True)
        if not response.is_success and not (response.status_code == 304 and headers):
            raise (Gone if response.status_code in (404, 410) else FetchError)(f"{url}: HTTP {response.status_code}")
        etag, modified = [text if text.isascii() else "" for text in map(response.headers.get, _VALIDATORS, ("", ""))]
        return Reply(str(response.url), body, response.charset_encoding or "", etag, modified, not response.is_success)

    def robots(self, url: str) -> Protego:
        """Returns the site's rules. By RFC 9309, a missing file allows everything, and an unreachable one nothing."""
        address = str(httpx.URL(url).join("/robots.txt"))
        if address not in self._rules:
            try:
                response, body = self._follow(address, {}, None, obey_robots=False)
            except FetchError as error:
                raise FactsumError(f"cannot read the site's rules for robots: {error}") from None
            rules = Protego.parse(body.decode("utf-8-sig", "replace") if response.is_success else "")
            self._rules[address] = rules
            self._postpone(address, rules.crawl_delay(ROBOT) or 0)
        return self._rules[address]

    def _follow(self, url: str, headers: dict[str, str], query: Any, obey_robots: bool) -> tuple[httpx.Response, bytes]:
        for _ in range(MOST_REDIRECTS + 1):
            if site_of(url) not in self.sites:
                raise Refused(f"{url}: not an HTTP(S) address on a site that you named (see --allow)")
            delay = self.delay
            if obey_robots:
                if not self.robots(url).can_fetch(url, ROBOT):
                    raise Refused(f"{url}: robots.txt forbids it")
                delay = max(delay, self.robots(url).crawl_delay(ROBOT) or 0)
            response, body = self._request_with_retries(url, headers, query, delay)
            if not response.next_request:
                return response, body
            url = str(response.next_request.url)
        raise FetchError(f"{url}: more than {MOST_REDIRECTS} redirects")

    def _request_with_retries(
        self, url: str, headers: dict[str, str], query: Any, delay: float
    ) -> tuple[httpx.Response, bytes]:
        self.slowest = max(self.slowest, delay)
        for attempt in range(1, ATTEMPTS + 1):
            if (wait := self._not_before.get(site_of(url), 0) - time.monotonic()) > LONGEST_WAIT:
                raise FactsumError(f"{site_of(url)} asks to be left alone for {wait:,.0f} seconds")
            time.sleep(max(wait, 0))
            try:
                return self._request(url, headers, query)
            except (_Temporary, httpx.RequestError) as error:
                cause = str(error) or type(error).__name__
                if attempt < ATTEMPTS:
                    self._postpone(url, min(LONGEST_WAIT, max(delay, LEAST_BACK_OFF) * 2**attempt))
            except httpx.InvalidURL as error:
                raise Refused(f"{url}: it redirects to no usable address: {error}") from None
            finally:
                self._postpone(url, delay)
        raise FetchError(f"{url}: {cause}, in each of {ATTEMPTS} attempts")

    def _request(self, url: str, headers: dict[str, str], query: Any) -> tuple[httpx.Response, bytes]:
        deadline = time.monotonic() + TIME_OUTS_A_REPLY * self.timeout
        with self.http.stream("GET" if query is None else "POST", url, headers=headers, json=query) as response:
            if response.status_code in (408, 429) or response.is_server_error:
                self._postpone(url, _retry_after(response.headers.get("Retry-After", "")))
                raise _Temporary(f"HTTP {response.status_code}")
            # A body that is compressed twice could fill the memory before its size is checked.
            if response.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip"):
                raise FetchError(f"{url}: it is packed in a way that was not asked for")
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise FetchError(f"{url}: the reply is over the limit of {MAX_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    raise _Temporary("the reply is too slow")
            return response, bytes(body)

    def _postpone(self, url: str, seconds: float) -> None:
        site = site_of(url)
        self._not_before[site] = max(self._not_before.get(site, 0), time.monotonic() + seconds)


def _retry_after(header: str) -> float:
    try:
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
