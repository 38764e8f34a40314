"""Ratings, their definitions and boilerplate: what a justification loses before a model learns from it."""

from functools import lru_cache

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.sentences import split_sentences


def folded(text: str) -> str:
    """As most of `Phrases` reads it."""
    return text.lower().replace("’", "'")


@lru_cache(maxsize=4096)
def is_rating(sentence: str, language: str) -> bool:
    """Whether the sentence gives, quotes or defines a rating."""
    phrases = get_language(language).phrases
    return bool(phrases.label.search(sentence) or phrases.rating.search(folded(sentence)))


@lru_cache(maxsize=4096)
def is_boilerplate(sentence: str, language: str) -> bool:
    """Whether the sentence is about the page, not about the claim."""
    phrases = get_language(language).phrases
    return bool(phrases.note.match(sentence) or phrases.boilerplate.search(folded(sentence)))


def without_ratings(text: str, language: str) -> str:
    """Keeps each sentence that argues, and the reason in a sentence such as "X, so we rate it False"."""
    while (shorter := _drop_ratings(text, language)) != text:  # what is left may split into other sentences
        text = shorter
    return text


def without_veracity_words(text: str, language: str) -> str:
    """The thesis's cleaning: no sentence with a word such as "false", "evidence" or "claim"."""
    has_word = get_language(language).phrases.veracity_word.search
    lines = (
        " ".join(sentence for sentence in split_sentences(line, language) if not has_word(sentence))
        for line in text.splitlines()
    )
    return "\n".join(filter(None, lines))


def _drop_ratings(text: str, language: str) -> str:
    opens_note = get_language(language).phrases.note.match
    lines, rated = [], False
    for line in text.splitlines():
        sentences = split_sentences(line, language)
        end = next((index for index, sentence in enumerate(sentences) if opens_note(sentence)), len(sentences))
        kept = []
        for sentence in sentences[:end]:
            if is_rating(sentence, language):
                rated = True
                sentence = reason_in(sentence, language)
            if any(map(str.isalnum, sentence)) and not is_boilerplate(sentence, language):
                kept.append(sentence)
        if kept:
            lines.append(line if kept == sentences else " ".join(kept))
        if rated and end < len(sentences):  # a note after the rating runs to the end of the page
            break
    return "\n".join(lines)


def reason_in(rating: str, language: str) -> str:
    """The reason that a rating gives, as a sentence of its own; empty if it gives none."""
    for pattern in get_language(language).phrases.reasons if len(rating) < 1000 else ():
        if (match := pattern.fullmatch(rating)) and not is_rating(match["reason"], language):
            reason = "".join(match.groupdict().get(part) or "" for part in ("verb", "clitics", "reason"))
            return reason[0].upper() + reason[1:] + ("" if match.end("reason") == len(rating) else ".")
    return ""
