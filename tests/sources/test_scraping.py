import json
import random
import re
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

import factsum_ray
from factsum_ray import FactsumError, SourcesFailed
from factsum_ray.corpus.pages import politifact
from factsum_ray.corpus.pages.parsing import Unparsable
from factsum_ray.sources import collection, scraping


@pytest.fixture
def scrape(site, tmp_path):
    def run(source="politifact", *addresses, **options):
        result = factsum_ray.scrape(source, *addresses or [site.url], out=tmp_path / "corpus", delay=0, **options)
        return result["new"], result["changed"]

    return run


def articles(paths):
    return [path for path in paths if "claim-" in path]


def sitemap(dates, kind="url"):
    entries = "".join(f"<{kind}><loc>{path}</loc><lastmod>{day}</lastmod></{kind}>" for path, day in dates.items())
    return f"<urlset>{entries}</urlset>" if kind == "url" else f"<sitemapindex>{entries}</sitemapindex>"


def test_a_second_crawl_takes_what_is_new_and_recent_edits(site, scrape, tmp_path, snapshot, monkeypatch):
    monkeypatch.setattr(collection, "PART_ROWS", 7)
    site.publish(range(30))
    assert scrape() == (30, 0)
    before = snapshot(tmp_path)
    site.asked()
    assert scrape(window=3) == (0, 0)
    assert site.asked() == ["/factchecks/list/", *map(site.article_path, (29, 28, 27))]
    assert snapshot(tmp_path) == before

    site.publish(range(42))  # several nights' worth
    site.pages[site.article_path(28)] = site.article(28, "It was edited.")
    assert scrape(window=15) == (12, 1)
    assert len(articles(site.asked())) == 15
    records = factsum_ray.read(tmp_path / "corpus")
    assert len(records) == 42
    assert [row["claim"] for row in records if "edited" in row["report"]] == ["Bridge 28 cost eight million."]


def test_a_stopped_crawl_goes_on_and_fetches_no_article_twice(site, scrape, tmp_path, stored):
    site.publish(range(40))
    assert scrape(limit=27, window=0) == (27, 0)
    site.publish(range(43))
    assert scrape(window=0) == (16, 0)
    paths = site.asked()
    assert len(articles(paths)) == len(stored(tmp_path / "corpus")) == 43
    assert paths.count("/factchecks/list/?page=4") == 1


def test_any_mix_of_limits_and_new_articles_loses_nothing(site, scrape, tmp_path, stored):
    chance, count = random.Random(0), 25
    for _ in range(12):
        site.publish(range(count := count + chance.choice([0, 1, 6, 14])))
        scrape(limit=chance.choice([1, 4, 9, 20]), window=0)
    scrape(window=0)
    assert len(stored(tmp_path / "corpus")) == len(articles(site.asked())) == count


def test_since_stops_early_and_an_earlier_date_goes_further(site, scrape):
    site.publish(range(60))
    assert scrape(since="2002-01-09") == (12, 0)
    assert "/factchecks/list/?page=5" not in site.asked()
    assert scrape() == (48, 0)


def test_a_sitemap_date_tells_of_an_edit_to_an_old_article(site, scrape):
    site.publish(range(10))
    dates = dict.fromkeys(["/about/", *map(site.article_path, range(10))], "2021-01-01")
    site.pages |= {"/robots.txt": f"Sitemap: {site.url}/index.xml", "/one.xml": sitemap(dates)}
    site.pages["/index.xml"] = sitemap({"/one.xml": "2021-01-01"}, "sitemap")
    assert scrape(window=0) == (10, 0)
    assert len(articles(site.asked())) == 10
    assert scrape(window=0) == (0, 0)
    assert site.asked() == ["/factchecks/list/", "/index.xml"]
    site.pages[site.article_path(0)] = site.article(0, "It was edited.")
    site.pages["/one.xml"] = sitemap(dates | {site.article_path(0): "2021-02-01"})
    site.pages["/index.xml"] = sitemap({"/one.xml": "2021-02-01"}, "sitemap")
    assert scrape(window=0) == (0, 1)
    assert articles(site.asked()) == [site.article_path(0)]


def test_a_failing_page_is_loud_stops_nothing_and_is_fetched_later(site, scrape, tmp_path):
    site.publish(range(12))
    site.pages |= {site.article_path(1): (500, {}), site.article_path(2): (404, {})}
    with pytest.raises(SourcesFailed, match="claim-1/: HTTP 500") as caught:
        scrape()
    assert (caught.value.result["new"], len(caught.value.result["failures"])) == (10, 1)
    site.pages[site.article_path(1)] = site.article(1)
    assert scrape(window=0) == (1, 0)
    assert (tmp_path / "corpus/politifact/skipped.log").read_text() == f"{site.url}{site.article_path(2)}: HTTP 404\n"


def test_a_changed_layout_is_loud_every_time_and_keeps_the_records(site, scrape, tmp_path, stored, factsum):
    site.publish(range(15))
    scrape()
    before = stored(tmp_path / "corpus")
    site.pages |= {site.article_path(number): site.article(number).replace("m-statement", "x") for number in range(15)}
    site.asked()
    result = factsum("scrape", "politifact", site.url, "--out", tmp_path / "corpus", "--delay", 0, check=False)
    assert result.returncode == 3 and "layout may have changed" in result.stderr
    assert len(articles(site.asked())) == 10
    with pytest.raises(SourcesFailed, match="layout may have changed"):
        scrape()
    site.pages["/factchecks/list/"] = "<html>Welcome to our new site</html>"
    with pytest.raises(SourcesFailed, match="lists no fact-checks"):
        scrape()
    assert stored(tmp_path / "corpus") == before


def test_the_manuals_new_publisher_is_crawled(site, stored, monkeypatch, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "scraping.md").read_text()
    exec(textwrap.dedent(re.search(r"```python\n(.*?) *```", manual, re.DOTALL)[1]), module := {})
    monkeypatch.setitem(scraping.CRAWLERS, "harbour", module["Crawler"])
    site.pages = {
        "/feed": "<rss><item><link>/checks/bridge/</link></item><item><link>/about</link></item></rss>",
        "/checks/bridge/": '<h1 class="claim">It is shut.</h1><time datetime="2026-03-05T10:00Z"></time>'
        '<article><p>It opened in May.</p></article><p class="ruling">It is open.</p>',
        "/about": "<h1>About us</h1>",
    }
    result = factsum_ray.scrape("harbour", f"{site.url}/feed", out=tmp_path, delay=0)
    assert result == {"new": 1, "changed": 0, "skipped": 1, "failures": []}
    (record,) = stored(tmp_path)
    assert (record["id"], record["date"], record["justification"]) == ("harbour-bridge", "2026-03-05", "It is open.")


def test_a_better_parser_needs_no_new_crawl(site, scrape, monkeypatch):
    def refuse(*_):
        raise Unparsable("too hard")

    site.publish(range(6))
    with monkeypatch.context() as patch, pytest.raises(SourcesFailed, match="too hard"):
        patch.setattr(politifact, "parse", refuse)
        scrape()
    site.requests.clear()
    assert scrape(reparse=True) == (6, 0)
    assert not site.requests
    assert scrape() == (0, 0)


def test_real_pages_replayed_give_what_read_gives(site, scrape, tmp_path, shared_data, saved):
    files = sorted((shared_data / "politifact_pages/articles").iterdir())[:12]
    paths = [site.article_path(number) for number in range(len(files))]
    site.pages |= dict(zip(paths, map(saved, files), strict=True))
    site.publish(range(len(files)))
    scrape()
    by_id = partial(sorted, key=lambda row: row["id"])
    assert by_id(factsum_ray.read(tmp_path / "corpus")) == by_id(factsum_ray.read(files))


def test_claimreview_from_a_feed_a_list_and_a_page(sites, site, scrape, tmp_path, stored):
    other = sites()
    other.pages["/d"] = other.review("D")
    links = ["/a", "/news", f"{other.url}/d", (tmp_path / "own").as_uri()]
    site.pages = {f"/{name}": site.review(name.upper()) for name in "abc"} | {"/news": site.review("")}
    site.pages["/feed"] = f"<rss>{''.join(f'<item><link>{link}</link></item>' for link in links)}</rss>"
    (tmp_path / "list.txt").write_text(f"# ours\n{site.url}/b\n")
    starts = ["claimreview", f"{site.url}/feed", tmp_path / "list.txt", f"{site.url}/c"]
    assert scrape(*starts) == (3, 0)
    assert not other.requests
    assert len((tmp_path / "corpus/claimreview/skipped.log").read_text().splitlines()) == 3
    site.pages["/c"] = site.review("C", "It was edited.")
    with pytest.raises(SourcesFailed, match="/missing: HTTP 404") as caught:
        scrape("claimreview", f"{site.url}/missing", *starts[1:], allow=[other.url])
    assert (caught.value.result["new"], caught.value.result["changed"]) == (1, 1)
    assert sorted(row["claim"] for row in stored(tmp_path / "corpus")) == list("ABCD")


def test_markup_that_disappears_is_loud(site, scrape):
    site.pages = {"/a": site.review("A"), "/map": sitemap({"/a": ""})}
    scrape("claimreview", f"{site.url}/map")
    site.pages |= {f"/{name}": site.review("") for name in "bcde"} | {
        "/map": sitemap({f"/{name}": "" for name in "abcd"})
    }
    with pytest.raises(SourcesFailed, match="none of 3 new pages"):
        scrape("claimreview", f"{site.url}/map")
    site.pages["/a"] = site.review("")
    with pytest.raises(SourcesFailed, match="/a: it has no ClaimReview"):
        scrape("claimreview", f"{site.url}/map")
    with pytest.raises(SourcesFailed, match="led to no fact-check"):
        scrape("claimreview", f"{site.url}/e")


def test_bad_arguments_fail_before_any_request(site, scrape, tmp_path):
    with pytest.raises(FactsumError, match="needs an address"):
        factsum_ray.scrape("claimreview", out=tmp_path)
    with pytest.raises(FactsumError, match="since=yesterday"):
        scrape(since="yesterday")
    assert not site.requests


@pytest.mark.parametrize("where", ["disk", "s3"])
def test_kills_and_rivals_lose_and_double_nothing(site, tmp_path, stored, request, where):
    corpus = f"{request.getfixturevalue('bucket')}/killed" if where == "s3" else tmp_path
    # Saves after every page, so that most kills fall inside a commit.
    code = "from factsum_ray.sources import collection, intake; intake.SAVE_ENTRIES, collection.PART_ROWS = 1, 8; "
    code += "from factsum_ray.corpus import identifying; identifying._LEAST_CHARACTERS = 999; "
    code += "from factsum_ray.cli import main; main()"
    start = partial(
        subprocess.Popen,
        [sys.executable, "-c", code, "scrape", "politifact", site.url, f"--out={corpus}", "--delay=0", "--window=0"],
    )
    site.publish(range(24))
    chance = random.Random(1)
    for _ in range(3):
        site.asked()
        with start() as process:
            while not articles(site.asked()) and process.poll() is None:
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.06))
            process.kill()
        with suppress(FactsumError):  # no file yet
            ids = [row["id"] for row in stored(corpus)]
            assert len(ids) == len(set(ids))
    rivals = [start(stdout=subprocess.PIPE) for _ in range(2)]
    assert [json.loads(rival.communicate()[0])["failures"] for rival in rivals] == [[], []]
    assert sorted(int(row["claim"].split()[1]) for row in stored(corpus)) == list(range(24))
