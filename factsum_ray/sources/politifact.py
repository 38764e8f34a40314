"""PolitiFact, through its paged list of fact-checks and its sitemaps."""

from urllib.parse import urlsplit

from factsum_ray.corpus.pages import politifact
from factsum_ray.corpus.pages.parsing import Page, Rows, open_page
from factsum_ray.errors import FactsumError
from factsum_ray.sources.client import Gone, site_of
from factsum_ray.sources.crawling import PageCrawler
from factsum_ray.sources.listings import Link, resolve
from factsum_ray.sources.walking import ListPage, walk

LIST = "/factchecks/list/"


class Crawler(PageCrawler):
    home = "https://www.politifact.com/"

    def parse_page(self, page: Page, url: str) -> Rows:
        return politifact.parse(page, url)

    def date_of(self, link: Link) -> str:
        return politifact.date_of(link.url)

    def is_wanted(self, link: Link) -> bool:
        return bool(politifact.ARTICLE.search(link.url)) and super().is_wanted(link)

    def discover(self, start: str) -> None:
        path = urlsplit(start).path
        if not path.strip("/"):
            self.walk_list(resolve(start, LIST))
            # A sitemap's dates reveal edits to articles of any age.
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
                return ListPage([], None, complete=False)  # the list's end, or a temporary fault
            urls = [url for href in hrefs if self.is_wanted(Link(url := resolve(reply.url, href)))]
            return ListPage(urls, resolve(reply.url, onward) if onward else None)

        walk(self.intake, first, read_page, lambda url: self.offer(Link(url)))
