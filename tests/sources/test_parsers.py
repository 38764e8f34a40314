import gzip
import json
import re
from collections import Counter

import pytest

import factsum_ray
from factsum_ray.config import DataSettings
from factsum_ray.corpus.pages import claimreview, politifact
from factsum_ray.corpus.pages.parsing import NotAFactCheck, Unparsable, open_page
from factsum_ray.corpus.reading import read_records
from factsum_ray.sources.listings import Link, read_listing

ADDRESS = "https://www.politifact.com/factchecks/2026/mar/05/mayor/bridge/"


def squeezed(text):
    return "".join(text.replace("\u200b", "").split())


def test_politifact_pages_give_the_independent_extraction(shared_data):
    folder = shared_data / "politifact_pages"
    rows, skipped = {}, Counter()
    for file in (folder / "articles").iterdir():
        try:
            (row,) = politifact.parse(open_page(gzip.decompress(file.read_bytes())))
            rows[row["url"]] = row
        except NotAFactCheck as error:
            skipped[str(error)] += 1
    assert skipped == {"it is a Flip-O-Meter rating": 6}
    assert {row["language"] for row in rows.values()} == {"en"}
    residue = re.compile(r"Featured Fact-check|Share the Facts|artembed|</div>|gciAnalytics")
    assert not [url for url, row in rows.items() if residue.search(row["report"] + row["justification"])]
    expected = list(map(json.loads, (folder / "expected.jsonl").read_text().splitlines()))
    for wanted in expected:
        row = rows.pop(wanted["url"])
        for field in wanted.keys() - {"id"}:
            assert squeezed(row[field]) == squeezed(wanted[field]), (wanted["url"], field)
    assert (len(expected), len(rows)) == (63, 11)
    assert all(len(row["report"]) > 500 and not row["justification"] for row in rows.values())


@pytest.mark.parametrize(
    ("name", "count", "onward"),
    [("page-1", 30, "?page=2&"), ("ruling-false", 30, "?page=2&ruling=false"), ("speaker-gateway-pundit", 6, "")],
)
def test_politifact_lists(saved, name, count, onward):
    links, found = politifact.parse_list(open_page(saved(f"politifact_pages/lists/{name}.html.gz")))
    assert (len(links), found) == (count, onward)


@pytest.mark.parametrize(
    ("html", "justification"),
    [
        ("<h2>OUR&nbsp;RULING</h2><p>It cost half.</p>", "It cost half."),
        ("<p><strong>Our rating</strong>: It cost half.</p>", "It cost half."),
        ("<p><b>Our</b> <b>ruling:</b><br>It cost half.</p>", "It cost half."),
        (
            "<p>Our ruling: one two three four five six seven eight nine ten</p>",
            "one two three four five six seven eight nine ten",
        ),
        ("<p>Our ruling from May stands.</p><p>Our rating: Half True</p>", ""),
        ("<p><b>Our rating:</b> Half True</p>", ""),
    ],
)
def test_the_ruling_heading_is_found_by_its_words(site, html, justification):
    page = site.article(1).replace("<p>Our ruling</p><p>It cost half. We rate it False.</p>", html)
    assert politifact.parse(open_page(page.encode()))[0]["justification"] == justification


def test_the_newer_layout_and_one_with_only_markup(site):
    text = site.review("", "</p><h3>Our ruling</h3><p>The mayor doubled the cost of the bridge, as the accounts show.")
    card = """<a class="pf-statement-person">The mayor</a><div class="pf-statement-quote"><p>It cost eight.</p></div>
        <div class="pf-statement-meter"><img alt="Pants on Fire!"></div>"""
    markup = site.review("It cost eight.", itemReviewed={"author": {"name": "The mayor"}}).partition("<body>")[0]
    for html, verdict in ((text.replace("<body>", f"<body>{card}"), "pants-fire"), (markup + text, "false")):
        (row,) = politifact.parse(open_page(html.encode()), ADDRESS)
        assert [row[field] for field in ("claim", "speaker", "verdict", "date")] == [
            "It cost eight.",
            "The mayor",
            verdict,
            "2026-03-05",
        ]
        assert row["report"].startswith("The council's") and row["justification"].startswith("The mayor doubled")
    with pytest.raises(Unparsable, match="layout may have changed"):
        politifact.parse(open_page(text.encode()), ADDRESS)


def test_read_takes_real_claimreview_pages_in_any_language(shared_data):
    pages = sorted((shared_data / "claimreview").glob("*.html.gz"))
    rows = factsum_ray.read(pages)
    assert len({row["report"] for row in rows}) == len(pages) == 16
    assert all(
        row["claim"] and row["verdict"] and row["url"].startswith("https://") and len(row["report"]) > 300
        for row in rows
    )
    assert {row["language"] for row in rows} == {"en", "fr", "pt", "es", "ar", "hi", "zh"}
    (row,) = [row for row in rows if "africacheck" in row["url"]]
    assert (row["claim"], row["speaker"]) == ("Interferon alpha-2b a Covid-19 ‘vaccine’", "Mzwandile Masina")
    # No model is given a language that it does not know.
    assert [
        entry.reason for entry in read_records([str(shared_data / "claimreview/lupa.html.gz")], DataSettings())
    ] == ["another language"]


def test_read_sets_aside_saved_pages_that_are_no_fact_checks(site, tmp_path, capsys):
    pages = {"a": site.article(1), "b": site.review("Žluťoučký kůň"), "c": site.review("")}
    for name, html in pages.items():
        (tmp_path / f"{name}.html").write_text(html)
    assert [row["claim"] for row in factsum_ray.read(tmp_path)] == ["Bridge 1 cost eight million.", "Žluťoučký kůň"]
    assert "c.html, row 1: not a fact-check" in capsys.readouterr().err


def test_markup_with_references_several_claims_and_a_home_page_as_its_address(site):
    graph = [
        {"@id": "#who", "name": "Ann &amp; Bo"},
        {"@type": ["ClaimReview"], "claimReviewed": "One", "itemReviewed": {"author": [{"@id": "#who"}]}},
        {"@type": "ClaimReview", "claimReviewed": {"@value": "Two"}, "reviewRating": [{"name": "Fake"}], "url": 5},
    ]
    head = '<link rel="canonical" href="https://example.org/">'
    head += f'<script type="application/ld+json">{json.dumps({"@graph": graph})};</script>'
    page = site.review("").replace("<head>", f"<head>{head}").encode()
    rows = claimreview.parse(open_page(page), "https://example.org/a")
    assert [(row["claim"], row["speaker"], row["verdict"]) for row in rows] == [
        ("One", "Ann & Bo", ""),
        ("Two", "", "Fake"),
    ]
    addresses = ("https://example.org/a", "http://www.example.org/a/?utm_source=feed", "https://example.org/b")
    first, same, other = (claimreview.parse(open_page(page), address)[0]["id"] for address in addresses)
    assert first == same != other and rows[1]["id"] != first
    with pytest.raises(Unparsable, match="not JSON"):
        claimreview.parse(open_page(page.replace(b'"@graph":', b"@graph")))


def test_a_page_with_too_many_tags_is_refused():
    with pytest.raises(Unparsable, match="100,000 tags"):
        open_page(b"<div>" * 100_001)


def test_a_page_is_decoded_as_its_server_or_itself_says():
    assert open_page("<p>kůň</p>".encode("cp1250"), "windows-1250").text() == "kůň"
    assert open_page('<meta charset="iso-8859-2"><p>kůň</p>'.encode("iso-8859-2"), "nonsense").text() == "kůň"


@pytest.mark.parametrize(
    "body",
    [
        "<rss><channel><image><url>/logo</url></image><item><link>/a</link>"
        "<pubDate>Tue, 02 Jan 2024 05:00:00 +0200</pubDate></item></channel></rss>",
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link rel="replies" href="/no"/><link href="/a#top"/>'
        "<published>2020-01-01T00:00:00Z</published><updated>2024-01-02T03:00:00Z</updated></entry></feed>",
        '\n<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc> /a </loc>'
        "<lastmod>2024-01-02T04:00+01:00</lastmod></url></urlset>",
    ],
)
def test_feeds_and_sitemaps_give_the_same_link(body):
    for content in (body.encode(), gzip.compress(body.encode())):
        assert read_listing(content, "http://example.org/x") == [
            Link("http://example.org/a", "2024-01-02T03:00:00+00:00")
        ]


def test_a_feed_cannot_name_a_file_to_include(tmp_path):
    (tmp_path / "own").write_text("mine")
    body = (
        f'<!DOCTYPE rss [<!ENTITY e SYSTEM "{(tmp_path / "own").as_uri()}">]><rss><item><link>/a&e;</link></item></rss>'
    )
    assert read_listing(body.encode(), "http://example.org/") == [Link("http://example.org/a")]
