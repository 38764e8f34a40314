"""The extractive draft: the report's own best sentences. It is the summary wherever no writer gives a sound one."""

from dataclasses import dataclass

from factsum_ray.config import Recipe
from factsum_ray.evaluate.checkers import Report
from factsum_ray.evaluate.faithfulness import GRAVE
from factsum_ray.extraction.draft import extractive_draft
from factsum_ray.writers.claim_line import claim_line

ATTEMPTS = 8


@dataclass(frozen=True)
class Draft:
    claim_line: str  # empty for a headline, and for a record with no claim
    sentences: tuple[str, ...]  # of the reasons
    sources: tuple[tuple[int, ...], ...]  # for each of them, the indexes of the report's sentences that it came from

    @property
    def reasons(self) -> str:
        return " ".join(self.sentences)

    @property
    def text(self) -> str:
        return f"{self.claim_line} {self.reasons}".strip()


def write_draft(report: Report, recipe: Recipe, words: int | None) -> Draft:
    """A draft of about `words` words with no grave flag, with no reasons if the report allows none."""
    row, guard = report.row, report.guard
    line = "" if report.headline else claim_line(row)
    # Sentences that are each allowed can still be wrong together, as when none of them answers a false claim.
    barred: set[str] = set()
    for _ in range(ATTEMPTS):
        places = extractive_draft(row, lambda sentence: sentence not in barred and guard.allows(sentence), words)
        sentences = [row["sentences"][place] for place in places]
        draft = " ".join(sentences)
        faults = [flag["text"] for flag in guard.flags(draft) if flag["kind"] in GRAVE]
        if not faults or not sentences:
            return Draft(line, tuple(sentences), tuple((place,) for place in places))
        culprits = [
            sentence for sentence in sentences if any(sentence in fault or fault in sentence for fault in faults)
        ]
        barred.update(culprits[:1] or sentences[-1:])
    return Draft(line, (), ())
