"""Walks a paged list, newest first, and stops at the entries that an earlier, finished walk saw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from factsum_ray.errors import FactsumError
from factsum_ray.sources.intake import Intake


@dataclass(frozen=True)
class ListPage:
    keys: list[str]  # of the entries that are not too old
    onward: Any  # the next page's address or offset, or None
    complete: bool = True  # if not, the next walk reads this page again


def walk(
    intake: Intake, first: Any, read_page: Callable[[Any], ListPage], take: Callable[[str], None], at_least: int = 0
) -> None:
    """Calls `take` for each entry. After an interrupted walk, it takes the new entries, then jumps to where that ended.

    New entries push old ones to later pages, so the jump can repeat entries but never skips any.
    """
    start, since = intake.start, intake.options.since.isoformat()
    state = intake.walks.get(start)
    if not state or since < state["since"]:
        state = {"since": since, "finished": None, "cursor": None}
    cursor, place, token, complete = state["cursor"], 0, first, True
    met: set[tuple[str, ...]] = set()
    while True:
        page = read_page(token)
        entries = list(map(intake.known, page.keys))
        if page.keys and tuple(page.keys) in met:
            raise FactsumError(f"the list repeats itself at {token}")
        met.add(tuple(page.keys))
        if complete and (not all(entries) or not page.complete or (cursor and place >= cursor[0])):
            intake.walks[start] = state = state | {"cursor": [place, token], "since": since}
        complete = complete and page.complete
        for key in page.keys:
            take(key)
        intake.save_if_due()
        at_least -= len(page.keys)
        nothing_new = all(entries) and at_least <= 0
        if page.onward is None or (page.complete and not page.keys):
            break
        if nothing_new and cursor and cursor[0] > place:
            place, token = cursor
        elif nothing_new and all(entry and entry["seen"] <= (state["finished"] or 0) for entry in entries):
            break
        else:
            place, token = place + 1, page.onward
    if complete and (state["cursor"] or state["finished"] is None):
        intake.save()
        intake.walks[start] = state | {"finished": intake.ledger.commits, "cursor": None}
