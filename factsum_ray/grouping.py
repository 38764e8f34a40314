"""Splits items into groups that each fit a budget of rows, bytes or tokens."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def within_budget(
    items: Iterable[Item], budget: float, size: Callable[[Item], float] = lambda _: 1, padded: bool = False
) -> Iterator[list[Item]]:
    """The items in order, in groups whose sizes add up to at most `budget`. A larger item gets a group of its own.

    With `padded`, every item costs as much as the first of its group.
    """
    group: list[Item] = []
    used = 0.0
    for item in items:
        if group and used + size(group[0] if padded else item) > budget:
            yield group
            group, used = [], 0.0
        group.append(item)
        used += size(group[0] if padded else item)
    if group:
        yield group
