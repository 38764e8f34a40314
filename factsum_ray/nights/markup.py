"""Drafts as schema.org ClaimReview, each marked as a draft."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

DRAFT_NOTICE = "The ratingExplanation is a machine-made draft that no editor has approved."


def claim_reviews(rows: Iterable[Mapping[str, Any]]) -> bytes:
    """One JSON-LD document, for the rows that have a claim and a summary."""
    graph = [_review(row) for row in rows if row["claim"] and row["summary"]]
    text = json.dumps({"@context": "https://schema.org", "@graph": graph}, ensure_ascii=False, indent=1)
    return text.replace("<", "\\u003c").encode() + b"\n"  # it will be pasted into a <script>


def _review(row: Mapping[str, Any]) -> dict[str, Any]:
    claim = {"@type": "Claim", "author": row["speaker"] and {"@type": "Person", "name": row["speaker"]}}
    explanation = row.get("reasons") or row["summary"]  # a night that release 0.2 began has no reasons
    rating = {"@type": "Rating", "alternateName": row["verdict"], "ratingExplanation": explanation}
    return _filled(
        {
            "@type": "ClaimReview",
            "identifier": row["id"],
            "creativeWorkStatus": "Draft",
            "disambiguatingDescription": DRAFT_NOTICE,
            "url": row["url"].startswith(("http://", "https://")) and row["url"],
            "datePublished": row["date"],
            "inLanguage": row["language"],
            "claimReviewed": row["claim"],
            "itemReviewed": _filled(claim),
            "reviewRating": _filled(rating),
        }
    )


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
