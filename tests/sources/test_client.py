import gzip
import time
from itertools import pairwise

import pytest

from factsum_ray.errors import FactsumError
from factsum_ray.sources import client as module
from factsum_ray.sources.client import Client, FetchError, Gone, Refused, site_of


@pytest.fixture
def client(site):
    polite = Client(delay=0, timeout=0.2, contact="desk@example.org")
    polite.allow([site.url])
    with polite.http:
        yield polite


def gaps(site):
    return [later - earlier for earlier, later in pairwise(moment for *_, moment in site.requests)]


def drip(handler):
    handler.send(200, {"Content-Length": 1000})
    for _ in range(30):
        handler.wfile.write(b"x")
        time.sleep(0.05)


def test_it_names_itself_and_obeys_robots_txt(site, client):
    site.pages = {"/robots.txt": "User-agent: *\nDisallow: /private\nCrawl-delay: 0.2", "/a": "A", "/private": "P"}
    site.pages["/b"] = (302, {"Location": "/private"})
    assert client.fetch(f"{site.url}/a").body == b"A"
    for path in ("/private", "/b"):
        with pytest.raises(Refused, match=r"robots\.txt"):
            client.fetch(site.url + path)
    assert min(gaps(site)) >= 0.2
    assert all(headers["User-Agent"].startswith("factsum-ray/") for _, headers, _ in site.requests)
    assert "desk@example.org" in site.requests[0][1]["User-Agent"]
    assert site.asked() == ["/a", "/b"]


def test_a_site_whose_rules_cannot_be_read_is_not_crawled(site, client):
    site.pages = {"/robots.txt": (503, {}), "/a": "A"}
    with pytest.raises(FactsumError, match="rules for robots"):
        client.fetch(f"{site.url}/a")
    assert site.asked() == []


@pytest.mark.parametrize(
    "fault",
    [(500, {}), (429, {}), (200, {"Content-Length": 99}, b"cut off"), lambda _: time.sleep(0.3), lambda _: None, drip],
    ids=["500", "429", "cut off", "stall", "hang up", "drip"],
)
def test_a_passing_fault_is_tried_again(site, client, fault):
    site.pages["/a"] = [fault, "whole"]
    assert client.fetch(f"{site.url}/a").body == b"whole"
    assert site.asked() == ["/a", "/a"]


def test_it_waits_as_told_and_gives_up_in_the_end(site, client):
    site.pages = {"/a": [(429, {"Retry-After": 1}), "A"], "/b": (500, {})}
    site.pages["/c"] = (503, {"Retry-After": "Fri, 31 Dec 2100 23:59:59 GMT"})
    client.fetch(f"{site.url}/a")
    assert gaps(site)[-1] >= 1
    with pytest.raises(FetchError, match="HTTP 500, in each of 4 attempts"):
        client.fetch(f"{site.url}/b")
    with pytest.raises(Gone):
        client.fetch(f"{site.url}/missing")
    for path in ("/c", "/a"):
        with pytest.raises(FactsumError, match="asks to be left alone"):
            client.fetch(site.url + path)
    assert site.asked() == ["/a"] * 2 + ["/b"] * 4 + ["/missing", "/c"]


def test_a_request_is_conditional_on_what_is_known(site, client):
    site.pages["/a"] = "A"
    known = {"etag": client.fetch(f"{site.url}/a").etag, "modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    assert client.fetch(f"{site.url}/a", known).unchanged
    assert site.requests[-1][1]["If-Modified-Since"] == known["modified"]
    site.pages["/a"] = "B"
    assert client.fetch(f"{site.url}/a", known).body == b"B"


def test_size_is_limited_after_unpacking(site, client, monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 1000)
    packed = gzip.compress(b"x" * 1001)
    site.pages["/a"] = (200, {"Content-Encoding": "gzip"}, packed)
    site.pages["/b"] = (200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(packed))
    with pytest.raises(FetchError, match="over the limit"):
        client.fetch(f"{site.url}/a")
    with pytest.raises(FetchError, match="not asked for"):
        client.fetch(f"{site.url}/b")


def test_redirects_stay_on_named_sites_and_on_http(sites, site, client, tmp_path):
    other = sites()
    other.pages["/a"] = "elsewhere"
    (tmp_path / "own").write_text("mine")
    targets = {"/away": f"{other.url}/a", "/file": (tmp_path / "own").as_uri(), "/loop": "/loop"}
    site.pages = {path: (302, {"Location": target}) for path, target in targets.items()}
    for path in ("/away", "/file"):
        with pytest.raises(Refused):
            client.fetch(site.url + path)
    with pytest.raises(FetchError, match="redirects"):
        client.fetch(f"{site.url}/loop")
    assert not other.requests
    client.allow([other.url])
    assert client.fetch(f"{site.url}/away").body == b"elsewhere"


def test_what_makes_one_site():
    assert site_of("http://WWW.example.org:80/a") == site_of("https://example.org/") == "example.org"
    assert site_of("https://example.org@other.example/") == "other.example"
    assert site_of("https://example.org:8443/") == "example.org:8443"
    assert {site_of(text) for text in ("ftp://example.org/", "/a", "http://[a]", "http://a:b/", "")} == {""}
