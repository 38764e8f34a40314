"""Refuses transcripts that are not in English, the only language that the models know."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wordfreq import zipf_frequency

from factsum_ray import progress
from factsum_ray.corpus.identifying import identify_language
from factsum_ray.corpus.words import words
from factsum_ray.transcripts.transcript import Sentence, Unreadable

PASSAGE_CHARACTERS = 500
MOST_FOREIGN = 0.25  # of the text
# The identifier errs on a few words, so those of a foreign passage must also be unusual in English.
COMMON_ZIPF, COMMON_SHARE = 4, 0.75


def require_english(sentences: Sequence[Sentence], name: str) -> None:
    sizes: Counter[str] = Counter()
    foreign_lines = []
    for line, passage in _passages(sentences):
        sizes[language := _language(passage)] += len(passage)
        if language != "en":
            foreign_lines.append(line)
    if not sizes:
        raise Unreadable("it has no words")
    english = sizes.pop("en", 0)
    if sizes.total() > MOST_FOREIGN * (sizes.total() + english):
        raise Unreadable(f"not English: it looks like '{sizes.most_common(1)[0][0]}', and only English is ranked")
    if foreign_lines:
        lines = ", ".join(map(str, foreign_lines[:10]))
        progress.say(f"{name}: scores mean little in the passages that are not English, from line {lines}")


def _passages(sentences: Sequence[Sentence]) -> Iterator[tuple[int, str]]:
    first, passage = 0, ""
    for sentence in sentences:
        if any(map(str.isalpha, sentence.text)):
            first, passage = first if passage else sentence.line, f"{passage}{sentence.text.lower()} "
        if len(passage) >= PASSAGE_CHARACTERS:
            yield first, passage
            passage = ""
    if passage:
        yield first, passage


def _language(passage: str) -> str:
    spelt = [word for word in words(passage[: 4 * PASSAGE_CHARACTERS]) if word.isalpha()]
    frequencies = [zipf_frequency(word, "en", "small") for word in spelt]
    if all(frequencies) or sum(frequency >= COMMON_ZIPF for frequency in frequencies) >= COMMON_SHARE * len(spelt):
        return "en"
    return identify_language(passage * -(-PASSAGE_CHARACTERS // len(passage))) or "en"  # it declines short texts
