"""The editor's page: drafts beside their evidence, to accept, edit or reject. One file that works offline."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from factsum_ray.corpus.record import Record
from factsum_ray.evaluate.faithfulness import GRAVE
from factsum_ray.report.pages import render


def render_review_page(rows: Iterable[Mapping[str, Any]]) -> str:
    """`rows` are what `factsum summarize` prints. Drafts with a grave flag come first, then other flagged ones."""
    drafts = sorted(map(_draft, rows), key=lambda draft: (not draft["grave"], not draft["flags"]))
    return render("review.html", drafts=drafts)


def _draft(row: Mapping[str, Any]) -> dict[str, Any]:
    record = {field: row.get(field) or "" for field in Record.__annotations__ if field != "split"}
    record |= {"justification": "", "origin": "editor"}
    return {
        # A decision is stored under this key, so it lapses when the draft or what it is based on changes.
        "key": hashlib.sha256(json.dumps([record, row["summary"]]).encode()).hexdigest()[:20],
        "record": record,
        "sentences": _locate(row["sentences"], record["report"]),
        "grave": any(flag["kind"] in GRAVE for flag in row["flags"]),
        **{field: row[field] for field in ("summary", "method", "evidence", "flags")},
        "note": row.get("check_note") or "",
    }


def _locate(sentences: Iterable[Mapping[str, Any]], report: str) -> list[tuple[int, int, bool]]:
    """Start, end and `kept` of each sentence, in JavaScript's UTF-16 units, so the page holds each report once."""

    def units(text: str) -> int:
        return len(text.encode("utf-16-le")) // 2

    spans = []
    position = end = 0
    for sentence in sentences:
        before, text = "", ""
        if (found := report.find(sentence["text"], position)) >= 0:
            before, text = report[position:found], sentence["text"]
        position += len(before) + len(text)
        start = end + units(before)
        end = start + units(text)
        spans.append((start, end, bool(sentence["kept"])))
    return spans
