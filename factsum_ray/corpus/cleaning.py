"""Plain text from what publishers store. Cleaning clean text changes nothing."""

import html
import re
import unicodedata

# A tag has no attributes or at least one with a value, so "a < b" and "x<y and z>w" are text.
_TAG = re.compile(r"</?([a-z][a-z0-9:-]*+)(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>|<!doctype[^<>]*>", re.IGNORECASE)
# A match gives up at the next opening tag, so that many unclosed tags do not take quadratic time.
_HIDDEN = re.compile(r"<(script|style|svg)\b(?:(?!<\1\b).)*?</\1\s*>|<!--(?:(?!<!--).)*?-->", re.IGNORECASE | re.DOTALL)
_BLOCK = re.compile(r"p|br|hr|div|li|[uod]l|d[td]|h\d|tr|table|blockquote|section|article|pre|fig\w+", re.IGNORECASE)
_WRAPPED_LINE = re.compile(r"(?<![\r\n])(?:\r\n|\n)(?![\r\n])")
_ENTITY = re.compile(r"&(?:amp;)*([a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")  # however often escaped
_URL = re.compile(r"(?:https?://|www\.)[^\s<>\"“”]*[^\s<>\"“”.,;:!?)\]'’]")
_EMPTY_BRACKETS = re.compile(r" ?(?:\(\s*\)|\[\s*\]|<\s*>)")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff]"
)
_GAP = re.compile(r"\.?\s?")
_PILE = re.compile(r"([^\w\s]{100})([^\w\s]+)")
_MOST_PASSES = 5


def clean_text(text: str) -> str:
    """Without tags, entities, URLs and invisible characters, in NFC, with one line break between paragraphs."""
    if "</p>" in text:  # in HTML a lone line break is a space
        text = _WRAPPED_LINE.sub(" ", text)
    text = tidy(text)
    for _ in range(_MOST_PASSES):  # an entity can spell a tag
        plain = _without_markup(text)
        if plain == text:
            break
        text = tidy(plain)
    return text


def clean_line(text: str) -> str:
    return clean_text(text).replace("\n", " ")


def tidy(text: str) -> str:
    """Mends white space and Unicode only."""
    lines = []
    for line in text.replace("\xa0", " ").splitlines():
        if not line.isprintable():
            line = " ".join(_INVISIBLE.sub("", _COLOUR_CODE.sub("", line)).split())
        elif "  " in line:
            line = " ".join(line.split())
        if line := line.strip():
            lines.append(composed(line))
    return "\n".join(lines)


def composed(text: str) -> str:
    """In NFC. Accents past the hundredth on one letter are dropped: ordering them takes quadratic time."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _PILE.sub(lambda pile: pile[1] + _without_accents(pile[2]), text))


def strip_claim(report: str, claim: str) -> str:
    """The report without the claim that opens it, unless its first sentence runs on or nothing else is there."""
    start = 0
    while claim and report[start : start + len(claim)].replace("\n", " ") == claim:
        end = start + len(claim)
        gap = _GAP.match(report, end)
        assert gap is not None
        following = report[gap.end() : gap.end() + 1]
        finished = claim.rstrip("\"“”')")[-1:] in ".!?…" and not following.islower() and following not in ",;:"
        if not following or not (finished or "\n" in gap[0] or (gap[0] != " " and following.isupper())):
            break
        start = gap.end()
    return report[start:]


def _without_accents(signs: str) -> str:
    return "".join(sign for sign in signs if unicodedata.category(sign) not in {"Mn", "Mc"})


def _without_markup(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(_in_place_of, _HIDDEN.sub("", text))
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
    if "://" in text or "www." in text:
        text = _EMPTY_BRACKETS.sub("", _URL.sub("", text))
    return text


def _in_place_of(tag: re.Match[str]) -> str:
    name = tag[1] or ""
    return "\n" if _BLOCK.fullmatch(name) else " " if name.lower() in {"td", "th"} else ""
