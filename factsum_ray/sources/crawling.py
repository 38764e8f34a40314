"""Sources that are web pages: which to fetch, and which to look at again."""

from urllib.parse import urlsplit

import pyarrow.compute as pc

from factsum_ray.errors import FactsumError
from factsum_ray.sources import claimreview, politifact
from factsum_ray.sources.client import Client, FetchError, Gone, Refused, Reply, site_of
from factsum_ray.sources.intake import BROKEN, Entry, Intake
from factsum_ray.sources.listings import Link, read_listing, resolve
from factsum_ray.sources.pages import Rows, open_page
from factsum_ray.sources.walking import ListPage, walk
from factsum_ray.store.location import Location

WINDOW = 60  # pages: two weeks or more of most publishers
MOST_ATTEMPTS = 10  # crawls in a row that ask for a failing page
DEEPEST_SITEMAP = 3
FAILED, GONE, REFUSED = "failed", "gone", "refused"


class PageCrawler:
    """Any publisher with ClaimReview markup."""

    home = ""

    def __init__(self, intake: Intake, client: Client) -> None:
        self.intake, self.client = intake, client
        self.visited: set[str] = set()

    def parse(self, key: str, reply: Reply) -> Rows:
        return claimreview.parse(open_page(reply.body, reply.charset), reply.url)

    def is_wanted(self, link: Link) -> bool:
        return self.intake.options.wants(link.listed)

    def gather(self, start: str) -> None:
        if site_of(start):
            self.discover(start)
        else:
            links = read_listing(Location.of(start).read_bytes(), "") or []
            self.client.allow(link.url for link in links)  # the user wrote them
            self.take_links(links, start, depth=0)
        self.revisit(start)

    def discover(self, start: str) -> None:
        if not self.intake.known(start):  # else it is itself an article, which `revisit` sees to
            self.follow(Link(start), depth=0)

    def follow(self, listing: Link, depth: int) -> None:
        """A feed or sitemap is noted only once all of it is taken, so an unchanged one can be passed over."""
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
            self.intake.note(key)
            if not refused:  # the user may yet allow it
                self.intake.note(key, listed=listing.listed, etag=reply.etag, modified=reply.modified)

    def take_links(self, links: list[Link], listing: str, depth: int) -> None:
        if not links and not depth:
            raise FactsumError(f"{listing} lists no addresses")
        for link in links:
            if not link.is_listing:
                self.offer(link)
            elif depth == DEEPEST_SITEMAP:
                raise FactsumError(f"{link.url}: sitemaps are nested more than {DEEPEST_SITEMAP} deep")
            elif self.intake.options.wants(link.listed):
                try:
                    self.follow(link, depth + 1)
                except (Gone, Refused) as error:
                    self.intake.note(f"listing {link.url}", cause=str(error))
                except FetchError as error:
                    self.intake.judge(str(error))

    def offer(self, link: Link) -> None:
        """Fetches a page that is new, or that is listed as changed since it was fetched."""
        if not self.is_wanted(link):
            return
        known = self.intake.known(link.url)
        if not known or known["fault"] == REFUSED or link.listed > (known["listed"] or known["fetched"]):
            self.visit(link)
        elif link.listed > known["listed"]:
            self.intake.note(link.url, listed=link.listed)

    def revisit(self, start: str) -> None:
        """Pages that failed before, and the newest ones, in which an edit is likeliest."""
        own = self.intake.entries(pc.field("start") == start)
        failed = own.filter((pc.field("fault") == FAILED) & (pc.field("attempts") < MOST_ATTEMPTS))
        articles = own.filter(
            ((pc.field("records") > 0) | (pc.field("outcome") == BROKEN)) & (pc.field("fault") != GONE)
        )
        newest = articles.sort_by([("date", "descending"), ("seen", "descending"), ("key", "ascending")])
        window = WINDOW if self.intake.options.window is None else self.intake.options.window
        itself = own.filter(pc.field("key") == start)
        for table in (itself, newest[:window], failed):
            for url in table["key"].to_pylist():
                self.visit(Link(url), is_news=False)

    def visit(self, link: Link, reply: Reply | None = None, is_news: bool = True) -> None:
        url, intake = link.url, self.intake
        if url in self.visited:
            return
        self.visited.add(url)
        known: Entry = intake.known(url) or {}
        if is_news and known.get("fault") != REFUSED:
            intake.spend()
        day = known.get("date") or politifact.date_of(url) or link.listed[:10]
        intake.note(url, listed=max(link.listed, known.get("listed", "")), date=day, fault=FAILED)
        try:
            fetched = reply or self.client.fetch(url, known)
        except FetchError as error:
            fault = {Gone: GONE, Refused: REFUSED}.get(type(error), FAILED)
            cause = str(error) if str(error).startswith(url) else f"{url}: {error}"
            intake.note(url, fault=fault, cause=cause, attempts=known.get("attempts", 0) + 1 if fault == FAILED else 0)
            intake.judge(cause if fault == FAILED else "")
        else:
            intake.note(url, fault="", cause="", attempts=0)
            if fetched.unchanged:
                intake.judge(f"{url}: {known['detail']}" if known["outcome"] == BROKEN else "")
            else:
                intake.take(url, fetched, lambda: self.parse(url, fetched))
        intake.save_if_due()


class PolitiFactCrawler(PageCrawler):
    home = politifact.HOME

    def parse(self, key: str, reply: Reply) -> Rows:
        return politifact.parse(open_page(reply.body, reply.charset), reply.url)

    def is_wanted(self, link: Link) -> bool:
        return bool(politifact.ARTICLE.search(link.url)) and self.intake.options.wants(politifact.date_of(link.url))

    def discover(self, start: str) -> None:
        path = urlsplit(start).path
        if not path.strip("/"):
            self.walk_list(resolve(start, politifact.LIST))
            # Their dates tell of edits to articles of any age.
            sitemaps = [url for url in self.client.robots(start).sitemaps if site_of(url) in self.client.sites]
            self.take_links([Link(url, is_listing=True) for url in sitemaps], start, depth=1)
        elif path.startswith("/factchecks") and not politifact.ARTICLE.search(path):
            self.walk_list(start)
        else:
            super().discover(start)

    def walk_list(self, first: str) -> None:
        def read_page(address: str) -> ListPage:
            try:
                reply = self.client.fetch(address)
                hrefs, onward = politifact.parse_list(open_page(reply.body, reply.charset))
            except Gone:
                hrefs = []
            if not hrefs:
                if address == first:
                    raise FactsumError(f"{first} lists no fact-checks; the layout may have changed")
                return ListPage([], None, whole=False)  # the list's end, or a passing fault
            urls = [url for href in hrefs if self.is_wanted(Link(url := resolve(reply.url, href)))]
            return ListPage(urls, resolve(reply.url, onward) if onward else None)

        walk(self.intake, first, read_page, lambda url: self.offer(Link(url)))
