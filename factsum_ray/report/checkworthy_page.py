"""A transcript shaded by check-worthiness, beside its top claims. One file that works offline, with no script."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from factsum_ray.grouping import within_budget
from factsum_ray.report.pages import render

SHADES = (0.02, 0.05, 0.1, 0.2)  # the best shares of a transcript, darkest first
PARAGRAPH_SENTENCES = 8


def render_checkworthy_page(title: str, rows: Sequence[Mapping[str, Any]]) -> str:
    """`rows` are one transcript's, best first. Those with `reasons` are its top claims."""
    sentences = [
        {**row, "rank": place + 1, "shade": sum(place < share * len(rows) for share in SHADES)}
        for place, row in enumerate(rows)
    ]
    top = [sentence for sentence in sentences if "reasons" in sentence]
    in_order = sorted(sentences, key=lambda sentence: sentence["line"])
    turns = groupby(in_order, lambda sentence: sentence["speaker"])
    paragraphs = [paragraph for _, turn in turns for paragraph in within_budget(turn, PARAGRAPH_SENTENCES)]
    return render("checkworthy.html", title=title, count=len(rows), top=top, paragraphs=paragraphs, shades=SHADES)
