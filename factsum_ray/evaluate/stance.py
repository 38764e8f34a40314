"""Where a sentence stands on a claim: whether it judges, challenges or only restates it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.quotations import quoting
from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.words import lemmas, words
from factsum_ray.evaluate.evidence import numbers

_RESTATES = 0.6  # the share of a claim's words that a restatement has
_LOOK_BACK = 200  # characters before a judgement that can qualify it


@dataclass(frozen=True)
class Judgement:
    right: bool
    # "claim": "The statement is accurate". "outright": "He is right". "part": "He is right that...".
    scope: Literal["claim", "outright", "part"]
    conceded: bool  # its sentence goes on with "but", or opens with "while"


@lru_cache(maxsize=4096)
def judgements(sentence: str, language: str) -> tuple[Judgement, ...]:
    """What the sentence itself calls right or wrong. "Not accurate" calls it wrong; "not wrong" calls it nothing."""
    phrases, text = get_language(language).phrases, folded(sentence)
    found: dict[int, Judgement | None] = {}
    for pattern in phrases.judgements:
        for match in pattern.finditer(text):
            groups = match.groupdict()
            end = match.end("right" if groups.get("right") else "wrong")
            found.setdefault(end, _judgement(match, text, language))  # the first pattern to reach a word decides
    return tuple(filter(None, found.values()))


def _judgement(match: re.Match[str], text: str, language: str) -> Judgement | None:
    phrases, groups = get_language(language).phrases, match.groupdict()
    before, after = text[max(0, match.start() - _LOOK_BACK) : match.start()], text[match.end() :]
    if phrases.unasserted.search(before) or text.rstrip('"”“').endswith("?"):
        return None
    if groups.get("negation") and not groups.get("right"):
        return None
    limited = phrases.concession.search(re.split("[,;:]", before)[-1])
    scope: Literal["claim", "outright", "part"] = "claim" if groups.get("claim") else "outright"
    if groups.get("part") is not None or groups.get("partly") or limited:
        scope = "part"
    turn = phrases.contrast.search(after)  # a closing "although..." leaves the judgement standing
    conceded = limited or groups.get("partly") or (turn and not phrases.concession.fullmatch(turn[0]))
    return Judgement(bool(groups.get("right")) and not groups.get("negation"), scope, bool(conceded))


class Claim:
    def __init__(self, text: str, language: str) -> None:
        self._language = language
        self._phrases = get_language(language).phrases
        self.text = text
        self._words = set(lemmas(text, language))
        self._numbers = self._figures(text)
        self._claim_cues = self._cues(text)

    def is_challenged_by(self, sentence: str) -> bool:
        """Whether the sentence has a word of denial or contrast that is not just the claim's own."""
        cues = self._cues(sentence)
        if cues and self._claim_cues and self._share_in(sentence) >= _RESTATES:
            cues -= self._claim_cues
        return bool(cues)

    def is_restated_by(self, sentence: str) -> bool:
        """Whether the sentence says what the claim says. Another figure, or a dropped "not", makes it a correction."""
        if self._share_in(sentence) < _RESTATES or self.is_challenged_by(sentence):
            return False
        figures = self._figures(sentence)
        corrected = (self._numbers - figures and figures - self._numbers) or (
            "not" in self._claim_cues and "not" not in self._cues(sentence)
        )
        return not corrected

    def is_asserted_by(self, sentence: str) -> bool:
        """Whether the sentence restates the claim as a fact, in nobody's name."""
        if sentence.endswith("?") or not self.is_restated_by(sentence):
            return False
        attributions = self._phrases.attribution.findall
        return not Counter(attributions(folded(sentence))) - Counter(attributions(folded(self._without_says())))

    def is_quoted_by(self, sentence: str, speaker: str) -> bool:
        """Whether the sentence gives the whole claim in someone's name, and adds nothing but who said it."""
        claim, text = " ".join(words(self._without_says())), " ".join(words(sentence))
        before, found, after = text.partition(claim) if claim else ("", "", "")
        frame, attributions = self._phrases.attribution.subn("", f"{before} {after}")
        return bool(found and attributions) and set(lemmas(frame, self._language)) <= {*lemmas(speaker, self._language)}

    def is_reported_by(self, sentence: str, speaker: str) -> bool:
        """Whether the sentence tells what the speaker claimed, in whatever words, and passes no judgement on it."""
        outside = folded(quoting(sentence).outside)
        said = self._phrases.attribution.search(outside)
        if not said or self._phrases.contrast.search(outside) or judgements(sentence, self._language):
            return False
        subject = outside[: said.start()]
        names_speaker = not set(lemmas(speaker, self._language)).isdisjoint(lemmas(subject, self._language))
        is_claim = self._share_in(sentence) >= _RESTATES and not self.is_challenged_by(outside)
        return is_claim or (names_speaker and not self._cues(subject).total())

    def is_granted_by(self, sentence: str) -> bool:
        """Whether a clause of the sentence calls something right, and that something is the claim."""
        return any(
            self.is_restated_by(clause) and any(judgement.right for judgement in judgements(clause, self._language))
            for clause in [sentence, *self._phrases.contrast.split(folded(sentence))]
            if clause
        )

    def is_recounted_by(self, sentence: str) -> bool:
        """Whether the sentence sets a figure of its own against the claim's. A year is no such figure."""
        claimed, other = (
            {value for value in figures if not (1900 <= value <= 2100 or value == 1)}
            for figures in (self._numbers, self._figures(sentence))
        )
        return bool(claimed and other - claimed) and not self.is_restated_by(sentence)

    def _figures(self, sentence: str) -> set[float]:
        return {value for _, value, _ in numbers(sentence, self._language)}

    def _without_says(self) -> str:
        """PolitiFact opens many claims with "Says", which is no part of them."""
        opening = self._phrases.attribution.match(folded(self.text))
        return self.text[opening.end() :] if opening else self.text

    def _share_in(self, sentence: str) -> float:
        return len(self._words.intersection(lemmas(sentence, self._language))) / max(len(self._words), 1)

    def _cues(self, sentence: str) -> Counter[str]:
        text = folded(sentence)
        cues = Counter(self._phrases.contrast.findall(text) + self._phrases.doubt.findall(text))
        return cues + Counter({"not": len(self._phrases.negation.findall(text))})
