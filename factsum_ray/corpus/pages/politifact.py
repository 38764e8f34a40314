"""PolitiFact's articles and lists, in the layout of 2020-2025 (`m-statement`) and that of 2026 (`pf-statement`)."""

import re

from factsum_ray.corpus.cleaning import tidy
from factsum_ray.corpus.dates import normalise_date
from factsum_ray.corpus.pages import parsing
from factsum_ray.corpus.pages.claimreview import find_reviews
from factsum_ray.corpus.pages.parsing import NotAFactCheck, OtherKind, Page, Rows, Unparsable, attribute, line_of
from factsum_ray.corpus.words import words

ARTICLE = re.compile(r"/factchecks/(\d{4})/([a-z]{3})/(\d\d?)/([^/?#]+)/([^/?#]+)")

_STATEMENT = ".m-statement--is-xlarge"  # smaller ones are about other claims
_CLAIM = f"{_STATEMENT} .m-statement__quote, div.pf-statement-quote"
_SPEAKER = f"{_STATEMENT} .m-statement__name, .pf-statement-person"
_METER = f"{_STATEMENT} .m-statement__meter picture img, .pf-statement-meter img[alt]"
# The site's own short names, which for two ratings differ from what the meter says.
_VERDICTS = {"mostly-false": "barely-true", "pants-on-fire": "pants-fire"} | {
    name: name for name in ("true", "mostly-true", "half-true", "barely-true", "false", "pants-fire")
}
_WIDGETS = '.o-pick, [class*="sharethefacts"], [itemtype*="ClaimReview"], script, style, noscript, iframe, #sources'
_CARDS = '.m-statement, .m-callout, [class*="pf-statement"]'
_BLOCKS = "p, div, br, hr, li, tr, td, th, blockquote, figcaption, h1, h2, h3, h4, h5, h6"
_BREAK = "\u2029"
_ESCAPED_EMBED = re.compile(r"</?div\b[^<>]*>")
_HEADING = re.compile(
    r"^(?:our (?:ruling|rating)|nuestr[ao] (?:calificación|veredicto))(?:\s?:|\.?$)", re.IGNORECASE | re.MULTILINE
)


def is_politifact(page: Page) -> bool:
    return "politifact.com/" in "".join(parsing.stated_addresses(page)) or bool(page.css_first(_CLAIM))


def parse(page: Page, address: str = "") -> Rows:
    url = next(filter(ARTICLE.search, [*parsing.stated_addresses(page), address]), "")
    if not (path := ARTICLE.search(url)):
        raise NotAFactCheck("its address is not that of a PolitiFact fact-check")
    # ClaimReview markup is the fall-back, since it usually survives a redesign.
    marked = next(iter(find_reviews(page)), dict.fromkeys(("claim", "verdict", "speaker"), ""))
    claim, speaker = line_of(page, _CLAIM) or marked["claim"], line_of(page, _SPEAKER) or marked["speaker"]
    rating = "-".join(words(attribute(page, _METER, "alt") or marked["verdict"]))
    if rating.endswith(("flip", "flop")):
        raise OtherKind("it is a Flip-O-Meter rating")
    if not claim or rating not in _VERDICTS:
        raise Unparsable(f"no {'known rating' if claim else 'claim'} was found; the layout may have changed")
    text = _article_text(page)
    report, *rest = _HEADING.split(text, maxsplit=1)
    if "-".join(words(justification := "".join(rest))) in _VERDICTS:  # "Our rating: Half True" is no heading
        report, justification = text, ""
    if not report.strip():
        raise Unparsable("no article text was found; the layout may have changed")
    row = {
        "id": "-".join(["politifact", date_of(url), path[4], path[5]]),
        "claim": claim,
        "report": report.strip(),
        "justification": justification.strip(),
        "verdict": _VERDICTS[rating],
        "speaker": speaker,
        "date": date_of(url),
        "url": url,
        "language": parsing.language_of(page, report),
    }
    return [row]


def parse_list(page: Page) -> tuple[list[str], str]:
    """Returns the links to fact-checks, and the link to the next page or an empty string. They may be relative."""
    cards = page.css(".o-listicle__item a[href], a.pf-statement-quote[href]") or page.css("a[href]")
    links = dict.fromkeys(filter(ARTICLE.search, (card.attributes["href"] or "" for card in cards)))
    onward = [link for link in page.css('a[href*="page"]') if words(link.text())[:1] in (["next"], ["older"])]
    onward += page.css('[rel="next"][href], a.next[href]')
    return list(links), (onward[0].attributes["href"] or "") if onward else ""


def date_of(url: str) -> str:
    """Returns the day of publication in an article's address. The byline is often a day behind it."""
    path = ARTICLE.search(url)
    return normalise_date(f"{path[3]} {path[2]} {path[1]}") if path else ""


def _article_text(page: Page) -> str:
    for widget in reversed(page.css(f"{_WIDGETS}, {_CARDS}")):  # inner ones first
        widget.decompose()
    if not (article := page.css_first(".m-textblock")):
        return parsing.main_text(page)
    headings = [node for node in article.css("strong, b") if _HEADING.fullmatch(" ".join(node.text().split()))]
    for block in [*article.css(_BLOCKS), *headings]:
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    return tidy(_ESCAPED_EMBED.sub("", re.sub(r"[\r\n]", " ", article.text())))
