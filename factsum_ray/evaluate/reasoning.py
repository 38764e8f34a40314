"""How a summary can mislead although its report supports each sentence: by whose words it gives, or what it omits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.verdicts import is_false
from factsum_ray.corpus.words import lemmas, words
from factsum_ray.evaluate.evidence import quotations
from factsum_ray.evaluate.faithfulness import (
    AGAINST_VERDICT,
    DANGLING,
    NO_REASON,
    NOTHING_NEW,
    UNATTRIBUTED,
    Flag,
    Guard,
)
from factsum_ray.evaluate.leaning import leaning
from factsum_ray.evaluate.stance import judgements
from factsum_ray.extraction.cues import Cues, sentence_cues
from factsum_ray.extraction.voices import MOSTLY_QUOTED, Voice, find_voices

COPIED = 0.7  # the share of a sentence's word pairs that must be in a report sentence to count as taken from it
LEAST_NEW = 0.1  # the share of a sentence's words that must be new
LEAST_QUOTED_WORDS = 4
# By verdict, the `leaning` past which reasons point the other way. About 2% of people's are past the first and last.
LEANS_TRUE = {"false": 0.8, "mostly false": 0.8, "half true": 0.92}
LEANS_TRUE_UNDISPUTED = {"false": 0.3, "mostly false": 0.3, "half true": 0.4}  # if no word denies or contrasts
LEANS_FALSE = {"true": 0.22, "mostly true": 0.18}


@dataclass(frozen=True)
class _Sentence:
    text: str
    voice: Voice  # as the summary's reader hears it
    cues: Cues
    source: int | None  # the place of the report sentence that it was taken from


class Reasoning:
    """Checks summaries of one record."""

    def __init__(self, row: Mapping[str, Any], guard: Guard) -> None:
        self._row, self._guard = row, guard
        self._language = get_language(guard.language)

    def flags(self, sentences: Sequence[tuple[str, Sequence[int]]]) -> list[Flag]:
        """The faults of a summary, which is given as its sentences with the places of their evidence."""
        read = self._read(sentences)
        faults = [(kind, read[end].text) for end in range(len(read)) for kind in self._last_faults(read[: end + 1])]
        if read and self._row["claim"]:
            at_fault = {text for kind, text in faults if kind != DANGLING}
            if kind := self._verdict_fault([each for each in read if each.text not in at_fault and self._argues(each)]):
                faults.append((kind, ""))
        return [Flag(kind=kind, text=text) for kind, text in dict.fromkeys(faults)]

    def sentence_faults(self, sentences: Sequence[tuple[str, Sequence[int]]]) -> list[str]:
        """The kinds of fault in the last of these sentences, when it is read after the others as one of the reasons."""
        read = self._read(sentences)
        is_reason = self._argues(read[-1])
        return [*self._last_faults(read), *([] if is_reason or not self._row["claim"] else [NO_REASON])]

    def _read(self, sentences: Sequence[tuple[str, Sequence[int]]]) -> list[_Sentence]:
        texts = [text for text, _ in sentences]
        summary = {**self._row, "sentences": texts, "report": " ".join(texts)}
        return [
            _Sentence(text, voice, sentence_cues(text, voice, self._row), self._source(text, evidence))
            for (text, evidence), voice in zip(sentences, find_voices(summary), strict=True)
        ]

    def _source(self, text: str, evidence: Sequence[int]) -> int | None:
        is_copied = evidence and _share_in(text, self._row["sentences"][evidence[0]]) >= COPIED
        return evidence[0] if is_copied else None

    def _last_faults(self, read: list[_Sentence]) -> Iterator[str]:
        *earlier, sentence = read
        if self._row["claim"] and self._lacks_speaker(sentence):
            yield UNATTRIBUTED
        if earlier and self._changes_speaker(sentence, earlier[-1]):
            yield DANGLING
        if any(self._repeats(sentence, other) for other in earlier):
            yield NOTHING_NEW

    def _lacks_speaker(self, sentence: _Sentence) -> bool:
        """Whether quoted words, the claimant's case or a disputed claim stand as the fact-checker's finding."""
        voice, cues = sentence.voice, sentence.cues
        names_someone = voice.attributed or voice.claimant or voice.names_claimant
        if sentence.source is None or names_someone or "?" in voice.quoting.outside:
            return False
        original = self.voices[sentence.source]
        if cues.quoted <= MOSTLY_QUOTED:
            lost_marks = _share_in(voice.quoting.outside, original.quoting.outside) < 1 - COPIED
            if lost_marks or original.claimant or self._is_in_block(sentence.source):
                return True
        return self._guard.verdict not in LEANS_FALSE and self._gives_claim(sentence)

    def _is_in_block(self, place: int) -> bool:
        """Whether the sentence's paragraph follows "She said:". Such a quotation often has no marks."""
        start = self.voices[place].paragraph
        return start > 0 and self._row["sentences"][start - 1].endswith(":") and self.voices[start - 1].claimant

    def _gives_claim(self, sentence: _Sentence) -> bool:
        """Whether the sentence has the claim, or the words that the claim quotes, and does not dispute them."""
        claim, outside = self._guard.claim, sentence.voice.quoting.outside
        if claim.is_challenged_by(outside) or self._language.phrases.attribution.search(folded(outside)):
            return False
        quoted = [text for text in quotations(claim.text) if len(text.split()) >= LEAST_QUOTED_WORDS]
        is_echo = any(_share_in(text, sentence.text) == 1 for text in quoted)
        return is_echo or (sentence.cues.restates and (sentence.cues.quoted > 0 or claim.is_asserted_by(sentence.text)))

    def _changes_speaker(self, sentence: _Sentence, before: _Sentence) -> bool:
        """Whether "he said" reads as the claimant here, and means someone else in the report."""
        said = self._language.voices.speaker.search(sentence.voice.quoting.outside)
        if (
            sentence.source is None
            or not said
            or said[said.lastindex or 0].lower() not in self._language.voices.pronouns
        ):
            return False
        speaker = self.voices[sentence.source].speaker
        return bool(speaker) and sentence.voice.claimant and speaker not in before.text

    def _repeats(self, sentence: _Sentence, other: _Sentence) -> bool:
        """Whether the sentence adds no word to the other, and no denial or judgement of it."""
        if sentence.cues.denial != other.cues.denial or self._judges(sentence) > self._judges(other):
            return False
        used = self._content(sentence.text)
        return len(used) > 1 and len(used - self._content(other.text)) < LEAST_NEW * len(used)

    def _content(self, text: str) -> set[str]:
        """The text's words, less those that only say who spoke."""
        code, attribution = self._language.code, self._language.phrases.attribution
        return set(lemmas(attribution.sub("", folded(text)), code)).difference(lemmas(self._guard.speaker, code))

    def _argues(self, sentence: _Sentence) -> bool:
        """Whether the sentence gives a finding, and not the claim, the claimant's case or the story of the check."""
        cues = sentence.cues
        if cues.question:
            return False
        is_claim = cues.restates and self._guard.claim.is_restated_by(sentence.text)
        is_story = cues.narration and not cues.denial
        return self._judges(sentence) or not (is_claim or is_story or cues.claimant)

    def _judges(self, sentence: _Sentence) -> bool:
        """Whether the sentence, in the writer's own words, calls something right or wrong."""
        outside, prose = sentence.voice.quoting.outside, self._language.prose
        if judgements(outside, self._language.code):
            return True
        found = prose.refutation.search(outside) or prose.confirmation.search(outside)
        return bool(found and found[0] not in self._row["claim"] and not sentence.cues.narration)

    def _verdict_fault(self, reasons: list[_Sentence]) -> str:
        """The kind of fault in how these reasons bear on the verdict; empty if there is none."""
        if not reasons:
            return NO_REASON
        chance = leaning(" ".join(each.text for each in reasons), self._row)
        if chance is None:  # in other languages the words of dispute decide alone
            is_answered = any(each.cues.refutation or self._guard.challenges(each.text) for each in reasons)
            return AGAINST_VERDICT if is_false(self._guard.verdict) and not is_answered else ""
        # A lone sentence with a "but" or a "not" is seldom an answer to the claim.
        contrasts = len(reasons) > 1 and any(self._guard.challenges(each.text) for each in reasons)
        disputes = contrasts or any(each.cues.refutation for each in reasons)
        most = (LEANS_TRUE if disputes else LEANS_TRUE_UNDISPUTED).get(self._guard.verdict, 1)
        return "" if LEANS_FALSE.get(self._guard.verdict, 0) <= chance <= most else AGAINST_VERDICT

    @cached_property
    def voices(self) -> list[Voice]:
        """Who speaks in each sentence of the report."""
        return find_voices(self._row)


def _share_in(text: str, other: str) -> float:
    """The share of the text's word pairs that the other has; 1 if it has none."""
    pairs = set(pairwise(words(text)))
    return len(pairs.intersection(pairwise(words(other)))) / len(pairs) if pairs else 1
