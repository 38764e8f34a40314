"""A report's sentences made fit to be read out of their place, where they can be."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import Any

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.quotations import quoting
from factsum_ray.corpus.ratings import is_rating, reason_in
from factsum_ray.evaluate.checkers import Report
from factsum_ray.extraction.cues import Cues, sentence_cues
from factsum_ray.extraction.voices import MOSTLY_QUOTED, Voice
from factsum_ray.writers.people import People

MIN_WORDS, MAX_WORDS = 4, 70
HEADING_WORDS = 12  # a longer line with no full stop is no heading
POST_SENTENCES = 5
_POST_CREDIT = re.compile(r"\(@\w+\)")


@dataclass(frozen=True)
class Piece:
    """A sentence of the report that a draft may take."""

    index: int
    in_place: str  # as it reads after the sentence before it
    alone: str  # as it reads without; empty if it cannot
    cues: Cues
    from_rating: bool  # it is the reason that a rating gave


class Pieces:
    """Makes a report's pieces on demand: a draft looks only at the best few."""

    def __init__(self, report: Report) -> None:
        self._row: Mapping[str, Any] = report.row
        self._guard = report.guard
        self._sentences: Sequence[str] = self._row["sentences"]
        self._language = get_language(self._row["language"])
        self.voices = report.reasoning.voices
        self.piece = cache(self._piece)
        self._people = People(self._sentences, {voice.speaker for voice in self.voices}, self._language)

    def passage(self, index: int, longest: int) -> list[Piece]:
        """The sentence, after those that it needs before it; empty if one is unfit or they are more than `longest`."""
        piece = self.piece(index) if index >= 0 and longest else None
        if piece is None:
            return []
        if piece.alone:
            return [piece]
        before = self.passage(index - 1, longest - 1)
        return [*before, piece] if before else []

    def write(self, pieces: Sequence[Piece], claim_line: str) -> list[tuple[str, tuple[int, ...]]]:
        """The text of each of these pieces when they are read in order, with the sentences that it came from."""
        written: list[tuple[str, tuple[int, ...]]] = []
        chosen = {piece.index for piece in pieces}
        so_far = claim_line
        for piece in pieces:
            text = piece.in_place if piece.index - 1 in chosen else piece.alone or piece.in_place
            text, introductions = self._people.introduce(text, so_far)
            written.append((text, tuple(dict.fromkeys([piece.index, *introductions]))))
            so_far += f" {text}"
        return written

    def _piece(self, index: int) -> Piece | None:
        prose, code, voice = self._language.prose, self._language.code, self.voices[index]
        text = _capitalised(prose.aside.sub("", self._sentences[index]))
        if from_rating := is_rating(text, code):
            text = reason_in(text, code)
        if not MIN_WORDS <= len(text.split()) <= MAX_WORDS or self._is_remnant(index) or self.is_block_quotation(index):
            return None
        if text != self._sentences[index]:
            voice = voice._replace(quoting=quoting(text, voice.quoting.starts_inside))
        cues = sentence_cues(text, voice, self._row)
        cues = cues._replace(claimant=cues.claimant and not from_rating)  # in a rating, the fact-checker speaks
        if self._is_unfit(text, voice, cues) or not self._guard.allows(text):
            return None
        alone = self._with_names(self._without_connectives(text), index)
        # A rating that opens the report can point back only at the claim.
        dangles = prose.back_reference.search(alone) and not (from_rating and index == 0)
        if dangles or (alone != text and not self._guard.allows(alone)):
            alone = ""
        return Piece(index, text, alone, cues, from_rating)

    def _is_unfit(self, text: str, voice: Voice, cues: Cues) -> bool:
        """Whether the sentence is no finding of the report, or would pass for one that it is not."""
        return (
            cues.broken_quotation
            or cues.narration
            or cues.question
            or cues.other_claim
            or (cues.quoted > MOSTLY_QUOTED and not cues.attributed)
            or (cues.claimant and not self._language.voices.admission.search(voice.quoting.outside))
            or text.count("(") != text.count(")")
            or not (text[0].isalnum() or text[0] in '"“„$£€')
        )

    def _is_remnant(self, index: int) -> bool:
        """Whether it is the rest of a sentence that a line break or a quoted question cut."""
        before = self._sentences[index - 1] if index else ""
        words = self._sentences[index].split()
        return (
            (words[0].isalpha() and words[0].islower())
            or (len(before.split()) > HEADING_WORDS and before[-1].isalnum())
            or (before.endswith(('?"', "?”")) and len(words) < 8 and self.voices[index].paragraph < index)  # Lee asked.
        )

    def is_block_quotation(self, index: int) -> bool:
        """Whether its paragraph is someone's words with no marks: it follows "said:", or is an embedded post."""
        start = self.voices[index].paragraph
        if start and self._sentences[start - 1].endswith(":"):
            before = self.voices[start - 1]
            if before.attributed or before.claimant or before.names_claimant:
                return True
        # No report opens with a post: there the line breaks are lost, and only the nearest sentence is surely its.
        following = self._sentences[index : index + (POST_SENTENCES if start else 1) + 1]
        return any(
            _POST_CREDIT.search(sentence) and self.voices[place - 1].paragraph <= index
            for place, sentence in enumerate(following, index)
        )

    def _with_names(self, text: str, index: int) -> str:
        """The text with a name for a speaker's or an opening pronoun, if it is sure; empty for an unknown speaker."""
        patterns, speaker = self._language.voices, self.voices[index].speaker
        places = self._speaker_places(text)
        speaker = "" if self._has_rival(speaker, index) else speaker
        for place in places:
            if text[place].lower() in patterns.pronouns:
                # After another speaker's name, as in "the number Lee cited is common, he said", it is anyone's guess.
                return speaker and f"{text[: place.start]}{speaker}{text[place.stop :]}" if place == places[0] else ""
        pronoun = patterns.opening_pronoun.match(text)
        if pronoun and index and (name := self._people.only_name_in(self._sentences[index - 1])):
            return name + ("’s" if pronoun["possessive"] else "") + text[pronoun.end() :]
        return text

    def _has_rival(self, speaker: str, index: int) -> bool:
        """Whether a sentence since the speaker's name opens with another person, whom "he said" would then mean."""
        since = takewhile(lambda sentence: speaker not in sentence, reversed(self._sentences[:index]))
        return any(self._people.is_person(word.strip(",")) for sentence in since for word in sentence.split()[:2])

    def _without_connectives(self, text: str) -> str:
        def drop(match: re.Match[str]) -> str:
            return match[0] if quoting(text[: match.start()]).ends_inside else match["kept"] or ""

        return _capitalised(self._language.prose.connective.sub(drop, text))

    def _speaker_places(self, text: str) -> list[slice]:
        """Where the sentence names who speaks, outside its quotations."""
        spans = (match.span(match.lastindex or 0) for match in self._language.voices.speaker.finditer(text))
        return [slice(start, end) for start, end in spans if not quoting(text[:start]).ends_inside]


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:] if text[:2].islower() else text
