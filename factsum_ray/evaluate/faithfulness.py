"""The guard: rules that a summary must keep before an editor sees it. It uses words and patterns, no model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypedDict

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.ratings import folded, is_boilerplate, is_rating, without_ratings
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.corpus.verdicts import is_false, normalise_verdict
from factsum_ray.corpus.words import words
from factsum_ray.evaluate.evidence import Source
from factsum_ray.evaluate.stance import Claim, Judgement, judgements

OWN_RATING = "own rating"
CONTRADICTS_VERDICT = "contradicts verdict"
REPEATS_CLAIM = "repeats false claim"
CUT_OFF = "cut-off sentence"
REPEATED_SENTENCE = "repeated sentence"
SENTINEL = "sentinel"
EMPTY = "empty"
MANGLED_NAME = "mangled name"
UNSUPPORTED_NUMBER = "unsupported number"
UNSUPPORTED_NAME = "unsupported name"
UNSUPPORTED_QUOTATION = "unsupported quotation"
UNSUPPORTED_SENTENCE = "unsupported sentence"
UNATTRIBUTED = "unattributed quotation"
DANGLING = "dangling reference"
NOTHING_NEW = "nothing new"
NO_REASON = "no reason"
AGAINST_VERDICT = "reasons against verdict"

_GRAVE = (OWN_RATING, CONTRADICTS_VERDICT, REPEATS_CLAIM, CUT_OFF, REPEATED_SENTENCE, SENTINEL, EMPTY, MANGLED_NAME)
GRAVE = frozenset(_GRAVE)  # not even an extractive draft or a headline is chosen with one of these
_UNSUPPORTED = (UNSUPPORTED_NUMBER, UNSUPPORTED_NAME, UNSUPPORTED_QUOTATION, UNSUPPORTED_SENTENCE)
FLAG_KINDS = (*_GRAVE, *_UNSUPPORTED, UNATTRIBUTED, DANGLING, NOTHING_NEW, NO_REASON, AGAINST_VERDICT)

_SENTINEL = re.compile(r"<(?:extra_id_\d+|unk|pad|/?s|0x[0-9A-F]{2})>|[⁇\ufffd]")
_CLOSERS = "\"“”»’')] "
_SAME_SENTENCE = 0.9  # the share of two sentences' words that both have


class Flag(TypedDict):
    kind: str  # one of FLAG_KINDS
    text: str  # the sentence, name, number or quotation at fault


class Guard:
    """Checks summaries of one record, whose report has these sentences."""

    def __init__(self, record: Mapping[str, Any], sentences: Sequence[str], headline: bool = False) -> None:
        self._rules = get_language(record.get("language") or "en")
        self.language = self._rules.code
        self._headline = headline
        self.sentences = sentences
        self.verdict = "" if headline else normalise_verdict(record.get("verdict"))
        self._is_false = is_false(self.verdict)
        claim = record.get("claim") or ""
        self.claim = Claim(claim, self.language)
        self.speaker = record.get("speaker") or ""
        self.source = Source(sentences, [claim, self.speaker], self.language)

    def flags(self, text: str) -> list[Flag]:
        """Everything that is wrong with this summary, grave faults first."""
        faults = [(SENTINEL, token) for token in _SENTINEL.findall(text)]
        text = _SENTINEL.sub("", text)
        if not any(map(str.isalnum, text)):
            faults.append((EMPTY, ""))
        else:
            sentences = split_sentences(text, self.language)
            if self._is_cut_off(sentences[-1]):
                faults.append((CUT_OFF, sentences[-1]))
            faults += [(REPEATED_SENTENCE, sentences[index]) for index in _repeats(sentences)]
            faults += [] if self._headline else self._stance_faults(sentences)
            faults += self.support_faults(text)
        ordered = sorted(dict.fromkeys(faults), key=lambda fault: FLAG_KINDS.index(fault[0]))
        return [Flag(kind=kind, text=culprit) for kind, culprit in ordered]

    def repair(self, text: str) -> str:
        """The text without sentinels, ratings, boilerplate, repeats and a cut-off ending. It may be empty."""
        while (mended := self._mend(text)) != text:
            text = mended
        return text

    def allows(self, sentence: str) -> bool:
        """Whether this sentence of the report may stand in an extractive draft, with nothing around it."""
        if _SENTINEL.search(sentence) or not any(map(str.isalnum, sentence)):
            return False
        if self._headline:
            return not self._is_cut_off(sentence)
        return not (
            (self._is_cut_off(sentence) and self._has_finished_sentence)
            or is_rating(sentence, self.language)
            or is_boilerplate(sentence, self.language)
            or any(self._conflicts([sentence], 0))
            or (self._is_false and self.claim.is_asserted_by(sentence))
        )

    def challenges(self, sentence: str) -> bool:
        """Whether the sentence has a word of denial or contrast, beyond the claim's own."""
        return self.claim.is_challenged_by(sentence)

    def _mend(self, text: str) -> str:
        sentences = split_sentences(_SENTINEL.sub("", text), self.language)
        if not self._headline:
            if sentences and self._is_cut_off(sentences[-1]):
                sentences.pop()
            sentences = without_ratings("\n".join(sentences), self.language).splitlines()
        repeats = set(_repeats(sentences))
        return " ".join(" ".join(sentence for index, sentence in enumerate(sentences) if index not in repeats).split())

    def _stance_faults(self, sentences: list[str]) -> Iterator[tuple[str, str]]:
        for index, sentence in enumerate(sentences):
            if is_rating(sentence, self.language):
                yield OWN_RATING, sentence
            yield from self._conflicts(sentences, index)
        if not self._is_false:
            return
        challenged = [self.challenges(sentence) or self.claim.is_recounted_by(sentence) for sentence in sentences]
        if not any(challenged) and self.claim.is_restated_by(whole := " ".join(sentences)):
            yield REPEATS_CLAIM, next(filter(self.claim.is_restated_by, sentences), whole)
            return
        for index, sentence in enumerate(sentences):
            if not any(challenged[index:]) and self.claim.is_asserted_by(sentence):
                yield REPEATS_CLAIM, sentence

    def _conflicts(self, sentences: list[str], index: int) -> Iterator[tuple[str, str]]:
        """The faults in what one of these sentences calls right or wrong."""
        sentence = sentences[index]
        for judgement in judgements(sentence, self.language):
            if self.verdict and self._contradicts(judgement, sentence, sentences[:index] + sentences[index + 1 :]):
                yield CONTRADICTS_VERDICT, sentence
            elif not self.verdict and self._is_final(judgement, "".join(sentences[index + 1 : index + 2])):
                yield OWN_RATING, sentence

    def _is_final(self, judgement: Judgement, following: str) -> bool:
        """Whether it passes for a verdict. "The figure is right. But..." does not."""
        turns = judgement.scope != "claim" and self._rules.phrases.contrast.match(folded(following))
        return not (judgement.scope == "part" or judgement.conceded or turns)

    def _contradicts(self, judgement: Judgement, sentence: str, others: list[str]) -> bool:
        conceded, scope = judgement.conceded, judgement.scope
        answered = conceded or any(map(self.challenges, others))
        match self.verdict, judgement.right:
            case "false", True:  # no "but" makes up for agreeing with the claim itself
                return scope != "part" or not answered or self.claim.is_granted_by(sentence)
            case "mostly false", True if scope == "part":
                return not answered or (not conceded and self.claim.is_restated_by(sentence))
            case "mostly false", True:
                return scope == "claim" or not answered
            case "half true", True:
                return scope != "part" and not answered
            case "half true", False:
                return scope == "claim" and not conceded
            case "unverifiable", _:
                return scope != "part" and not conceded
            case "true" | "mostly true", False:
                return scope == "claim" or (scope == "outright" and not conceded)
        return False

    def support_faults(self, text: str) -> Iterator[tuple[str, str]]:
        """The kind and the text of each number, name and quotation that the report lacks."""
        for sentence in split_sentences(text, self.language):
            yield from ((UNSUPPORTED_NUMBER, number) for number in self.source.unsupported_numbers(sentence))
            for name, mangled in self.source.unknown_names(sentence):
                yield MANGLED_NAME if mangled else UNSUPPORTED_NAME, name
        yield from ((UNSUPPORTED_QUOTATION, quotation) for quotation in self.source.unsupported_quotations(text))

    def _is_cut_off(self, sentence: str) -> bool:
        bare = sentence.rstrip(_CLOSERS)
        last = "".join(bare.split()[-1:])
        if last.rstrip(".") in self._rules.dangling and not (last.endswith(".") and len(last) == 2):
            return True
        if self._headline:
            return last.endswith((",", ";", ":", "-", "–", "("))
        return not bare.endswith((".", "!", "?", "…")) or (
            last.istitle() and last[:-1].lower() in self._rules.abbreviations and len(last) > 2
        )

    @cached_property
    def _has_finished_sentence(self) -> bool:
        """A transcript may have no full stops at all; then their absence says nothing."""
        return not all(map(self._is_cut_off, self.sentences))


def _repeats(sentences: Sequence[str]) -> Iterator[int]:
    """The places of the sentences that say an earlier one again."""
    earlier: list[set[str]] = []
    for index, sentence in enumerate(sentences):
        used = set(words(sentence))
        if used and any(len(used & other) >= _SAME_SENTENCE * len(used | other) for other in earlier):
            yield index
        earlier.append(used)
