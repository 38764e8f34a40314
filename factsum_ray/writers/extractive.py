"""The extractive draft: a claim line, and the report's own sentences as its reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from factsum_ray.config import Recipe
from factsum_ray.corpus.languages import get_language
from factsum_ray.evaluate.checkers import Report
from factsum_ray.evaluate.faithfulness import GRAVE
from factsum_ray.extraction.draft import extractive_draft
from factsum_ray.writers.claim_line import claim_line
from factsum_ray.writers.deciding import ranked_choices
from factsum_ray.writers.standalone import Pieces

ATTEMPTS = 8
USUAL_REPORT_WORDS = 750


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
    """The report's draft; an empty one if it allows none. `words` is the usual length of people's texts in a run."""
    line = "" if report.headline else claim_line(report.row)
    if not line:
        return _plain_draft(report, "", recipe.draft.words or words, lambda sentence: True)
    pieces = Pieces(report)
    usual = _usual_words(report)
    words = recipe.draft.words or min(words or usual, usual)
    choices = islice(ranked_choices(report, pieces, words, recipe.draft.sentences), ATTEMPTS)
    drafts = [Draft(line, *zip(*pieces.write(choice, line), strict=True)) for choice in choices]
    if drafts:
        # Where nothing in the report answers a false claim, the best reasons go to the editor with that flag.
        return next((draft for draft in drafts if not _grave_faults(report, draft.text)), drafts[0])
    # No sentence can stand alone, as in a transcript or a very short report.
    voices = zip(report.row["sentences"], pieces.voices, strict=True)
    findings = {
        text
        for index, (text, voice) in enumerate(voices)
        if not (voice.claimant or voice.quoting.starts_inside or "?" in text or pieces.is_block_quotation(index))
    }
    return _plain_draft(report, line, words // 2, findings.__contains__)


def _usual_words(report: Report) -> int:
    """How long people make the reasons for a report of this length: they grow with its square root."""
    relative = len(report.row["report"].split()) / USUAL_REPORT_WORDS
    return round(get_language(report.row["language"]).reason_words * min(max(relative**0.5, 0.6), 1.15))


def _plain_draft(report: Report, line: str, words: int | None, allows: Callable[[str], bool]) -> Draft:
    """The sentences that best match a text of about `words` words, as they stand."""
    row, guard = report.row, report.guard
    # Sentences that are each allowed can still be wrong together, as when one repeats another.
    barred: set[str] = set()
    for _ in range(ATTEMPTS):
        places = extractive_draft(row, lambda text: text not in barred and allows(text) and guard.allows(text), words)
        if not places:
            break
        draft = Draft(line, tuple(row["sentences"][place] for place in places), tuple((place,) for place in places))
        if not (faults := _grave_faults(report, draft.text)):
            return draft
        culprits = [text for text in draft.sentences if any(text in fault or fault in text for fault in faults)]
        barred.update(culprits[:1] or draft.sentences[-1:])
    return Draft("", (), ())


def _grave_faults(report: Report, text: str) -> list[str]:
    return [flag["text"] for flag in report.guard.flags(text) if flag["kind"] in GRAVE]
