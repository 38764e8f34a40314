import gzip
import hashlib
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from factsum_ray.sources import client

PROSE = (
    "The council's own accounts show that the harbour bridge cost four million dollars, or half of what was said. "
    "An engineer who worked on it told us that the larger figure includes a road that was never built."
)


class Site:
    """A web site on loopback. A page is text or bytes, a (status, headers) pair, or a function of the handler.

    A list of these is served in turn, and its last item stays.
    """

    def __init__(self):
        self.pages, self.requests = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.requests.append((self.path, self.headers, time.monotonic()))
                page = site.pages.get(self.path, (404, {}))
                if isinstance(page, list):
                    page = page.pop(0) if len(page) > 1 else page[0]
                with suppress(ConnectionError):
                    if (page := page(self) if callable(page) else page) is not None:
                        self.answer(page)

            do_POST = do_GET

            def answer(self, page):
                if isinstance(page, tuple):
                    return self.send(*page)
                body = page.encode() if isinstance(page, str) else page
                tag = f'"{hashlib.sha256(body).hexdigest()}"'
                return (
                    self.send(304, {}) if self.headers["If-None-Match"] == tag else self.send(200, {"ETag": tag}, body)
                )

            def send(self, status, headers, body=b""):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def asked(self):
        """The paths since the last call, without robots.txt."""
        paths, self.requests[:] = [path for path, *_ in self.requests if path != "/robots.txt"], []
        return paths

    @staticmethod
    def article_path(number):
        return f"/factchecks/{2000 + number // 20}/jan/{1 + number % 20:02}/mayor/claim-{number}/"

    def publish(self, numbers, per_page=5):
        """Articles in PolitiFact's layout, and its list pages, highest number first."""
        for number in numbers:
            self.pages.setdefault(self.article_path(number), self.article(number))
        paths = [self.article_path(number) for number in sorted(numbers, reverse=True)]
        for page, first in enumerate(range(0, len(paths), per_page), 1):
            cards = [
                f'<li class="o-listicle__item"><a href="{path}">Claim</a></li>' for path in paths[first:][:per_page]
            ]
            onward = f'<a href="?page={page + 1}">Next</a>' if first + per_page < len(paths) else ""
            self.pages["/factchecks/list/" + (f"?page={page}" if page > 1 else "")] = "".join(cards) + onward

    def article(self, number, more=""):
        return f"""<html><meta property="og:url" content="https://www.politifact.com{self.article_path(number)}">
            <article class="m-statement m-statement--is-xlarge"><a class="m-statement__name">The mayor</a>
            <div class="m-statement__quote">Bridge {number} cost eight million.</div>
            <div class="m-statement__meter"><img alt="true"><picture><img alt="false"></picture></div></article>
            <article class="m-textblock"><p>{PROSE} {more}</p><p>Our ruling</p><p>It cost half. We rate it False.</p>
            </article></html>"""

    @staticmethod
    def review(claim, more="", **fields):
        markup = {"@type": "ClaimReview", "claimReviewed": claim, "reviewRating": {"alternateName": "False"}} | fields
        script = f'<script type="application/ld+json">{json.dumps(markup)}</script>' if claim else ""
        return f"<html><head>{script}</head><body><article><p>{PROSE} {more}</p></article></body></html>"


@pytest.fixture
def sites(monkeypatch):
    monkeypatch.setattr(client, "LEAST_BACK_OFF", 0.001)
    made = []
    yield lambda: made.append(Site()) or made[-1]
    for site in made:
        site.server.shutdown()
        site.server.server_close()


@pytest.fixture
def site(sites):
    return sites()


@pytest.fixture
def saved(shared_data):
    return lambda name: gzip.decompress((shared_data / name).read_bytes())


@pytest.fixture
def stored():
    """A corpus's rows as its files hold them."""
    from factsum_ray.corpus.inputs import find_inputs

    return lambda corpus: [row for file in find_inputs([str(corpus)]) for row in file.read_json_lines()]


@pytest.fixture
def snapshot():
    def take(folder):
        files = [file for file in Path(folder).rglob("*") if file.is_file() and file.name != ".lock"]
        return {file: file.stat().st_mtime_ns for file in files}

    return take
