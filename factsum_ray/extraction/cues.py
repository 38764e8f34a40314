"""What each sentence does in its report, as far as the language's patterns tell. The ranker and drafts both read it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.reasons import restates
from factsum_ray.corpus.sentences import is_finished
from factsum_ray.extraction.voices import READ_CHARACTERS, Voice, find_voices


class Cues(NamedTuple):
    restates: bool
    quoted: float
    broken_quotation: bool
    attributed: bool
    claimant: bool
    names_claimant: bool
    claim_noun: bool
    other_claim: bool
    partisan: bool
    narration: bool
    question: bool
    heading: bool
    connective: bool
    back_reference: bool
    denial: bool
    contrast: bool
    refutation: bool
    confirmation: bool
    conclusion: bool


def find_cues(row: Mapping[str, Any]) -> list[Cues]:
    """The cues of each sentence of the report."""
    return [
        sentence_cues(sentence, voice, row) for sentence, voice in zip(row["sentences"], find_voices(row), strict=True)
    ]


def sentence_cues(sentence: str, voice: Voice, row: Mapping[str, Any]) -> Cues:
    """The cues of one sentence of the row's report, or of a rewording of it."""
    language, heading = get_language(row["language"]), not is_finished(sentence)
    sentence, outside = sentence[:READ_CHARACTERS], voice.quoting.outside[:READ_CHARACTERS]
    prose, lower = language.prose, folded(sentence)
    return Cues(
        restates=restates(sentence, row["claim"]),
        quoted=voice.quoting.share,
        broken_quotation=voice.quoting.starts_inside or voice.quoting.ends_inside,
        attributed=voice.attributed,
        claimant=voice.claimant,
        names_claimant=voice.names_claimant,
        claim_noun=bool(prose.claim_noun.search(outside)),
        other_claim=bool(prose.other_claim.search(outside)),
        partisan=bool(prose.partisan.search(outside)),
        narration=bool(prose.narration.search(outside)),
        question="?" in sentence,
        heading=heading,
        connective=bool(prose.connective.match(sentence)),
        back_reference=bool(prose.back_reference.search(sentence)),
        denial=bool(language.phrases.negation.search(lower)),
        contrast=bool(language.phrases.contrast.search(lower)),
        refutation=bool(prose.refutation.search(sentence)),
        confirmation=bool(prose.confirmation.search(sentence)),
        conclusion=bool(prose.conclusion.search(outside)),
    )
