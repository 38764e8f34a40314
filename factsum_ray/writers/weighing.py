"""How each sentence bears on the claim and its verdict. The ranker knows no verdict, so that one can be withheld."""

import re
from dataclasses import dataclass

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.reasons import restates
from factsum_ray.corpus.verdicts import normalise_verdict
from factsum_ray.corpus.words import lemmas
from factsum_ray.evaluate.checkers import Report
from factsum_ray.evaluate.evidence import numbers
from factsum_ray.extraction.draft import MIN_WORDS
from factsum_ray.writers.standalone import Piece, Pieces

OPENING_SENTENCES, LONG_REPORT = 3, 15  # a long report opens with the claim, often in words of its own
LEAD_SENTENCES = 8  # the claim is introduced within this many
RULING_SENTENCES = 8  # after these come notes and sources
BLOCK_SENTENCES = 4
_OPENS_BLOCK = re.compile(r": [A-Z]")
NEAR_FIGURE = 0.1  # a figure this near the claim's bears it out

# What the ranker's score is multiplied by, if the sentence…
RULING = 2.5  # is the reason in a rating, or stands under a heading such as "Our ruling"
ANSWERS = 1.3  # answers the claim as the verdict does
ON_TOPIC = 1.2  # has the claim's words
CONCLUDES = 1.12
QUOTED = 0.8  # is all quotation
RESTATES = 0.75  # has the claim's wording, which the claim line has given
IDLE = 0.7  # has no figure, judges nothing, and shares hardly a word with the claim
OPPOSES = 0.6  # points away from the verdict
RETELLS = 0.55  # may retell the claimant's case as fact: it sets the scene, follows their words, or reports a side
FRAGMENT = 0.5  # is short, with no figure and no judgement


@dataclass(frozen=True)
class Candidate:
    piece: Piece
    words: int
    content: frozenset[str]  # its lemmas
    unintroduced: frozenset[str]  # the nouns in "the study" and the like that the claim does not have
    weight: float  # 0 bars it
    answer: float  # from 0 to 1: how squarely it answers the claim as the verdict does
    challenges: bool  # it has a word of denial or contrast beyond the claim's own


class Weigher:
    """Weighs the pieces of one report."""

    def __init__(self, report: Report, pieces: Pieces) -> None:
        row, sentences = report.row, report.row["sentences"]
        self._row, self._guard, self._pieces = row, report.guard, pieces
        self._language = get_language(row["language"])
        self._verdict = normalise_verdict(row["verdict"])
        self.needs_challenge = self._verdict not in {"", "true", "mostly true"}
        self._claim = frozenset(lemmas(row["claim"], self._language.code))
        self._figures = self._figures_in(row["claim"])
        is_heading = self._language.prose.conclusion_heading.fullmatch
        self._ruling = max((index for index, text in enumerate(sentences) if is_heading(text)), default=len(sentences))
        lead = enumerate(sentences[: min(LEAD_SENTENCES, len(sentences) // 3)])
        self._lead = max((index for index, text in lead if restates(text, row["claim"])), default=-1)

    def weigh(self, piece: Piece) -> Candidate:
        cues, code = piece.cues, self._language.code
        text = piece.alone or piece.in_place
        content = frozenset(lemmas(text, code))
        share = len(content & self._claim) / max(len(self._claim), 1)
        contrast = self._language.phrases.contrast.search(folded(text))  # an opening "But" may be gone
        challenges = bool(cues.refutation or cues.denial or contrast) and self._guard.challenges(text)
        denies = challenges * max(cues.refutation, 0.6 * cues.denial, 0.4)
        confirms = cues.confirmation * (not cues.refutation) * (0.5 if cues.denial else 1)
        retells = self._retells(piece, denies, confirms)
        answer, opposition = self._stance(piece, share, denies, confirms)
        answer *= not retells
        has_figure = bool(self._figures_in(text))

        rules = piece.from_rating or 0 < piece.index - self._ruling <= RULING_SENTENCES
        weight = RULING**rules * CONCLUDES**cues.conclusion
        weight *= ANSWERS**answer * OPPOSES**opposition * RETELLS**retells
        weight *= ON_TOPIC ** min(share, 0.6) * QUOTED**cues.quoted * RESTATES**cues.restates
        weight *= FRAGMENT ** (len(text.split()) < MIN_WORDS and not (cues.refutation or confirms or has_figure))
        judges = denies or confirms or cues.claim_noun or cues.conclusion or piece.from_rating
        weight *= IDLE ** (not judges and len(content & self._claim) < 2 and not has_figure)
        if self._opens_undisputed(piece, denies):
            weight = 0
        if cues.restates and not piece.from_rating and (not answer or (self.needs_challenge and not denies)):
            weight = 0
        nouns = frozenset(lemmas(" ".join(self._language.prose.definite.findall(text)), code)) - self._claim
        [(written, _)] = self._pieces.write([piece], self._row["claim"])
        return Candidate(piece, len(written.split()), content, nouns, weight, answer, challenges)

    def _opens_undisputed(self, piece: Piece, denies: float) -> bool:
        """Whether it may be a disputed claim in the report's own opening words, which would read as a finding."""
        is_opening = piece.index < OPENING_SENTENCES and len(self._row["sentences"]) >= LONG_REPORT
        return self.needs_challenge and is_opening and not (denies or piece.from_rating or piece.cues.refutation)

    def _retells(self, piece: Piece, denies: float, confirms: float) -> bool:
        if piece.cues.refutation or piece.from_rating:
            return False
        if piece.index <= self._lead:
            return not confirms
        voices = self._pieces.voices
        before = voices[voices[piece.index].paragraph : piece.index]
        follows_them = any(voice.claimant for voice in before[-2:]) and not piece.cues.attributed
        # In a report that has lost its line breaks, a block quotation just runs on after its colon.
        follows_them |= any(_OPENS_BLOCK.search(voice.quoting.outside) for voice in before[-BLOCK_SENTENCES:])
        answers_them = denies or piece.cues.contrast
        return self.needs_challenge and (piece.cues.partisan or (follows_them and not answers_them))

    def _stance(self, piece: Piece, share: float, denies: float, confirms: float) -> tuple[float, float]:
        """How far the sentence answers the claim as the verdict does, and how far it points the other way."""
        cues = piece.cues
        figures = self._figures_in(piece.in_place) if self._figures else set()
        matches = any(abs(one - other) <= NEAR_FIGURE * other for one in figures for other in self._figures)
        if self.needs_challenge:
            corrects = bool(figures - self._figures) and share >= 0.3
            towards, away = max(denies, 0.5 * corrects), confirms * (not denies) * (self._verdict != "half true")
        elif self._verdict:
            bears_out = max(0.8 * matches, 0.6 * (share >= 0.5)) * (denies < 0.5)
            towards, away = max(confirms, bears_out), denies * (1 if self._verdict == "true" else 0.5)
        else:
            towards, away = 0.6 * max(denies, confirms, matches), 0
        about_claim = min(1, 0.2 + 1.2 * share + 0.4 * (cues.names_claimant or cues.claim_noun or matches))
        return towards * about_claim * (1 - cues.quoted / 2), away

    def _figures_in(self, text: str) -> set[float]:
        """Its figures, without years."""
        return {value for _, value, _ in numbers(text, self._language.code) if value != 1 and not 1900 <= value <= 2100}
