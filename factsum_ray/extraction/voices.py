"""Whose words each sentence of a report gives: the fact-checker's, a source's, or those of the claimant's side."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from factsum_ray.corpus.languages import CLAIMANT, NAME, Language, get_language
from factsum_ray.corpus.quotations import Quoting, quoting
from factsum_ray.corpus.reasons import restates
from factsum_ray.corpus.sentences import paragraph_starts

MOSTLY_QUOTED = 0.6
READ_CHARACTERS = 1000  # of a sentence: the patterns are slow on a text with no full stops
PRONOUN_REACH = 3  # sentences back to the speaker that "he said" means
_NAME = re.compile(rf"\b{NAME}")


class Voice(NamedTuple):
    quoting: Quoting
    paragraph: int  # the index of its paragraph's first sentence
    attributed: bool  # it says whose words it reports
    claimant: bool  # they are those of the claimant's side
    names_claimant: bool
    speaker: str  # the surname of who speaks, also where the sentence has a pronoun; empty if unknown


def find_voices(row: Mapping[str, Any]) -> list[Voice]:
    """A voice for each sentence of the report."""
    language, sentences = get_language(row["language"]), row["sentences"]
    patterns = language.voices
    starts = paragraph_starts(row["report"], sentences)
    quotings: list[Quoting] = []
    for sentence, starts_paragraph in zip(sentences, starts, strict=True):
        quotings.append(quoting(sentence, not starts_paragraph and quotings[-1].ends_inside))
    texts = _mark_claimant([found.outside[:READ_CHARACTERS] for found in quotings], row, language)

    voices: list[Voice] = []
    for text, found, starts_paragraph in zip(texts, quotings, starts, strict=True):
        attributed, claimant = bool(patterns.speech.search(text)), bool(patterns.claimant.search(text))
        speaker = _group(patterns.speaker.search(text)) if attributed and not claimant else ""
        if speaker.lower() in language.stop_words:  # "he said", or "It says"
            earlier = [voice for voice in voices[-PRONOUN_REACH:] if voice.speaker or voice.claimant]
            is_person = earlier and speaker.lower() in patterns.pronouns
            speaker, claimant = (earlier[-1].speaker, earlier[-1].claimant) if is_person else ("", False)
        elif voices and not attributed and (found.share > MOSTLY_QUOTED or found.starts_inside):
            claimant |= voices[-1].claimant
        paragraph = len(voices) if starts_paragraph else voices[-1].paragraph
        voices.append(Voice(found, paragraph, attributed, claimant, CLAIMANT in text, speaker))
    return voices


def _mark_claimant(texts: Sequence[str], row: Mapping[str, Any], language: Language) -> list[str]:
    """The texts with `CLAIMANT` for the names of the claimant and of those who speak for them."""
    speaker = row["speaker"]
    if not speaker:
        quoted = (text for text, whole in zip(texts, row["sentences"], strict=True) if restates(whole, row["claim"]))
        speaker = _group(language.voices.speaker.search(next(quoted, "")))
    marked = _mark(texts, [speaker], language)
    staff = [_group(match) for text in marked for match in language.voices.staff.finditer(text)]
    return _mark(marked, staff, language)


def _mark(texts: Sequence[str], names: Sequence[str], language: Language) -> list[str]:
    surnames = [name.removesuffix(" Jr.").split()[-1] for name in names if name.strip()]
    stems = {language.name_stem(surname.lower()) for surname in surnames} - language.stop_words
    if not stems:
        return list(texts)
    openings = tuple(stem[:2] for stem in stems)

    def replace(name: re.Match[str]) -> str:
        word = name[0].lower()
        return CLAIMANT if word.startswith(openings) and language.name_stem(word) in stems else name[0]

    return [_NAME.sub(replace, text) for text in texts]


def _group(match: re.Match[str] | None) -> str:
    return match[match.lastindex or 0] if match else ""
