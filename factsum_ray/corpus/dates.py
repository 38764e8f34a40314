"""Dates in one spelling."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from factsum_ray.corpus.languages import languages

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d)\2(\d\d)(?:$|[T ])|(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)\b")
_DOTTED = re.compile(r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})\b")
_SLASHED = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")  # a spreadsheet's days, and the time of day
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
_UNIX_DAY_ZERO = date(1970, 1, 1)


def is_day_first(dates: Iterable[str]) -> bool | None:
    """Whether the dates put the day first, as one such as 25/03/2024 shows. None if none shows it, or they disagree."""
    pairs = [(int(match[1]), int(match[2])) for match in map(_SLASHED.match, dates) if match]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=1 << 14)
def normalise_date(text: str, day_first: bool | None = None) -> str:
    """YYYY-MM-DD. A date that is partial, unreadable or ambiguous (01/02/2024 in no known order) stays as written."""
    try:
        return _parse(text, day_first).isoformat() if 0 < len(text) < 60 else text
    except (ValueError, OverflowError):
        return text


def _parse(text: str, day_first: bool | None) -> date:
    if match := _YEAR_FIRST.match(text):
        return date(*map(int, filter(None, match.group(1, 3, 4, 5, 6, 7))))
    if _SERIAL.fullmatch(text):
        return _SPREADSHEET_DAY_ZERO + timedelta(days=int(text[:5]))
    if text.isdecimal() and len(text) in {10, 13}:  # seconds or milliseconds
        return _UNIX_DAY_ZERO + timedelta(seconds=int(text[:10]))
    for language in languages().values():
        for number, month in enumerate(language.months, 1):
            text = text.replace(f"{month} ", f"{number}. ")
    if match := _DOTTED.match(text):
        return date(*map(int, reversed(match.groups())))
    # Two readings agree only if the text has a day, a month and a year, in an order that leaves no doubt.
    first, second = (
        parser.parse(text, default=default, dayfirst=guess if day_first is None else day_first, ignoretz=True).date()
        for default, guess in ((datetime(2000, 1, 1), True), (datetime(2004, 3, 3), False))
    )
    if first != second:
        raise ValueError(text)
    return first
