"""Any publisher whose pages have schema.org ClaimReview markup."""

from factsum_ray.corpus.pages import claimreview
from factsum_ray.corpus.pages.parsing import Page, Rows
from factsum_ray.sources.crawling import PageCrawler


class Crawler(PageCrawler):
    def parse_page(self, page: Page, url: str) -> Rows:
        return claimreview.parse(page, url)
