"""Which words of a text are inside double quotation marks."""

import re
from typing import NamedTuple

_MARK = re.compile('["“”„«»]')


class Quoting(NamedTuple):
    outside: str  # the text with each quotation emptied to “”
    share: float  # of its characters that are quoted
    starts_inside: bool
    ends_inside: bool


def quoting(text: str, inside: bool = False) -> Quoting:
    """How the text quotes. `inside` says that the text before it left a quotation open."""
    starts_inside, outside, position = inside, "", 0
    for mark in _MARK.finditer(text):
        opens = _opens(text, mark.start(), inside)
        if not inside and opens:
            outside += text[position : mark.start()]
        elif not inside:  # a closing mark with no opening one: the quotation began earlier
            starts_inside = True
        if not opens:
            outside += "“”"
        inside, position = opens, mark.end()
    outside += "“”" if inside else text[position:]
    return Quoting(outside, max(0, 1 - len(outside) / max(len(text), 1)), starts_inside, inside)


def _opens(text: str, place: int, inside: bool) -> bool:
    """Publishers mix up the marks' shapes, so the spaces around one decide first."""
    space_before = not text[place - 1 : place].strip(" ([—–-/")
    space_after = not text[place + 1 : place + 2].strip(" )],;:")
    return space_before if space_before != space_after else not inside
