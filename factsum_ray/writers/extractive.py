"""The extractive draft: the report's own best sentences. It is the summary wherever no writer gives a sound one."""

from factsum_ray.evaluate.checkers import Report
from factsum_ray.evaluate.faithfulness import GRAVE
from factsum_ray.extraction.draft import extractive_draft

ATTEMPTS = 8


def write_draft(report: Report, words: int | None) -> str:
    """A draft of about `words` words with no grave flag, or "" if the report allows none."""
    row, guard = report.row, report.guard
    # Sentences that are each allowed can still be wrong together, as when none of them answers a false claim.
    barred: set[str] = set()
    for _ in range(ATTEMPTS):
        places = extractive_draft(row, lambda sentence: sentence not in barred and guard.allows(sentence), words)
        sentences = [row["sentences"][place] for place in places]
        draft = " ".join(sentences)
        faults = [flag["text"] for flag in guard.flags(draft) if flag["kind"] in GRAVE]
        if not faults or not sentences:
            return draft
        culprits = [
            sentence for sentence in sentences if any(sentence in fault or fault in sentence for fault in faults)
        ]
        barred.update(culprits[:1] or sentences[-1:])
    return ""
