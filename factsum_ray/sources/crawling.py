"""Crawls a site through its feeds and sitemaps: decides which pages to fetch, and which to fetch again."""

from abc import ABC, abstractmethod

import pyarrow.compute as pc

from factsum_ray.corpus.pages.parsing import Page, Rows, open_page
from factsum_ray.errors import FactsumError
from factsum_ray.sources.client import Client, FetchError, Gone, Refused, Reply, site_of
from factsum_ray.sources.intake import BROKEN, Entry, Intake
from factsum_ray.sources.listings import Link, read_listing
from factsum_ray.store.location import Location

WINDOW = 60  # newest pages that are checked for edits: two weeks or more for most publishers
MOST_ATTEMPTS = 10  # crawls in a row that retry a failing page
DEEPEST_SITEMAP = 3
FAILED, GONE, REFUSED = "failed", "gone", "refused"


class PageCrawler(ABC):
    """The base of a publisher's `Crawler`; see docs/scraping.md."""

    home = ""  # where a crawl starts if the user gives no address

    def __init__(self, intake: Intake, client: Client) -> None:
        self.intake, self.client = intake, client
        self.visited: set[str] = set()

    @abstractmethod
    def parse_page(self, page: Page, url: str) -> Rows:
        """Returns the page's records, or raises `NotAFactCheck`, `OtherKind` or `Unparsable`."""

    def date_of(self, link: Link) -> str:
        """Returns the page's date as far as it is known before fetching it, or an empty string."""
        return link.listed[:10]

    def is_wanted(self, link: Link) -> bool:
        return self.intake.options.is_recent(self.date_of(link))

    def parse(self, key: str, reply: Reply) -> Rows:
        return self.parse_page(open_page(reply.body, reply.charset), reply.url)

    def gather(self, start: str) -> None:
        if site_of(start):
            self.discover(start)
        else:
            links = read_listing(Location.of(start).read_bytes(), "") or []
            self.client.allow(link.url for link in links)  # the user's file names these sites
            self.take_links(links, start, depth=0)
        self.revisit(start)

    def discover(self, start: str) -> None:
        if not self.intake.known(start):  # a known address is an article, which `revisit` fetches
            self.follow(Link(start), depth=0)

    def follow(self, listing: Link, depth: int) -> None:
        """Takes a feed's or sitemap's links. Its ETag is saved only if all succeed, so it is safe to skip later."""
        key = f"listing {listing.url} since {self.intake.options.since}"
        known = self.intake.known(key)
        if key in self.visited or (known and "" < listing.listed <= known["listed"]):
            return
        self.visited.add(key)
        reply, failures = self.client.fetch(listing.url, known), len(self.intake.tally.failures)
        if reply.unchanged:
            return
        if (links := read_listing(reply.body, reply.url)) is None:
            if depth or known:
                raise FetchError(f"{listing.url} is a web page, not a feed or a sitemap")
            self.visit(Link(listing.url), reply)
            return
        self.take_links(links, listing.url, depth)
        # An index may stay the same while its sitemaps change.
        if not any(link.is_listing for link in links) and failures == len(self.intake.tally.failures):
            refused = any((self.intake.known(link.url) or {}).get("fault") == REFUSED for link in links)
            self.intake.update_entry(key)
            if not refused:  # else read it again next time, when --allow may name the site
                self.intake.update_entry(key, listed=listing.listed, etag=reply.etag, modified=reply.modified)

    def take_links(self, links: list[Link], listing: str, depth: int) -> None:
        if not links and not depth:
            raise FactsumError(f"{listing} lists no addresses")
        for link in links:
            if not link.is_listing:
                self.offer(link)
            elif depth == DEEPEST_SITEMAP:
                raise FactsumError(f"{link.url}: sitemaps are nested more than {DEEPEST_SITEMAP} deep")
            elif self.intake.options.is_recent(link.listed):
                try:
                    self.follow(link, depth + 1)
                except (Gone, Refused) as error:
                    self.intake.update_entry(f"listing {link.url}", cause=str(error))
                except FetchError as error:
                    self.intake.count_outcome(str(error))

    def offer(self, link: Link) -> None:
        """Fetches a page that is new, or that is listed as changed since it was fetched."""
        if not self.is_wanted(link):
            return
        known = self.intake.known(link.url)
        if not known or known["fault"] == REFUSED or link.listed > (known["listed"] or known["fetched"]):
            self.visit(link)
        elif link.listed > known["listed"]:
            self.intake.update_entry(link.url, listed=link.listed)

    def revisit(self, start: str) -> None:
        """Fetches again the pages that failed, and the newest ones, which are the likeliest to have been edited."""
        entries = self.intake.entries(pc.field("start") == start)
        failed = entries.filter((pc.field("fault") == FAILED) & (pc.field("attempts") < MOST_ATTEMPTS))
        articles = entries.filter(
            ((pc.field("records") > 0) | (pc.field("outcome") == BROKEN)) & (pc.field("fault") != GONE)
        )
        newest = articles.sort_by([("date", "descending"), ("seen", "descending"), ("key", "ascending")])
        window = WINDOW if self.intake.options.window is None else self.intake.options.window
        itself = entries.filter(pc.field("key") == start)
        for table in (itself, newest[:window], failed):
            for url in table["key"].to_pylist():
                self.visit(Link(url), is_new=False)

    def visit(self, link: Link, reply: Reply | None = None, is_new: bool = True) -> None:
        url, intake = link.url, self.intake
        if url in self.visited:
            return
        self.visited.add(url)
        known: Entry = intake.known(url) or {}
        if is_new and known.get("fault") != REFUSED:
            intake.count_toward_limit()
        day = known.get("date") or self.date_of(link)
        intake.update_entry(url, listed=max(link.listed, known.get("listed", "")), date=day, fault=FAILED)
        try:
            fetched = reply or self.client.fetch(url, known)
        except FetchError as error:
            fault = {Gone: GONE, Refused: REFUSED}.get(type(error), FAILED)
            cause = str(error) if str(error).startswith(url) else f"{url}: {error}"
            intake.update_entry(
                url, fault=fault, cause=cause, attempts=known.get("attempts", 0) + 1 if fault == FAILED else 0
            )
            intake.count_outcome(cause if fault == FAILED else "")
        else:
            intake.update_entry(url, fault="", cause="", attempts=0)
            if fetched.unchanged:
                intake.count_outcome(f"{url}: {known['detail']}" if known["outcome"] == BROKEN else "")
            else:
                intake.take(url, fetched, lambda: self.parse(url, fetched))
        intake.save_if_due()
