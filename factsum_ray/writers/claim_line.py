"""The sentence that opens a draft and says who claimed what. It puts no words in quotation marks that were not."""

import re
from collections.abc import Mapping
from typing import Any

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.quotations import quoting
from factsum_ray.corpus.sentences import is_finished, split_sentences
from factsum_ray.corpus.words import is_common_word

_DIALOGUE = re.compile(r"\w+ [A-ZÀ-Ž]{4,}: ")  # "Ann LEE: …" names its own speakers, and one may be the interviewer
_FIRST_WORD = re.compile(r"[^\W\d_]+")


def claim_line(row: Mapping[str, Any]) -> str:
    """The claim, attributed to its speaker; empty for a record with no claim."""
    claim = " ".join(row["claim"].split())
    if not any(map(str.isalnum, claim)):
        return ""
    lines = get_language(row["language"]).claim_lines
    speaker = "" if _DIALOGUE.match(claim) else " ".join(row["speaker"].split())
    for pattern, replacement in lines.speakers:
        speaker = pattern.sub(replacement, speaker)
    claim = _one_sentence(_closed(claim), row)
    for pattern, template in lines.styles if speaker else ():
        if match := pattern.fullmatch(claim):
            return template.format(speaker=speaker, **match.groupdict())
    says = lines.says.match(claim) if lines.says else None
    claim = claim[says.end() :] if says else claim
    templates, outside = lines.attributed if speaker else lines.unattributed, quoting(claim).outside
    if outside.rstrip(".") == "“”" and not says:
        template = templates.quoted
    elif not templates.reported or "?" in outside or (lines.first_person and lines.first_person.search(outside)):
        template = templates.verbatim
    else:
        template, claim = templates.reported, claim if says else _uncapitalised(claim, row)
    return template.format(speaker=speaker, claim=claim)


def _closed(claim: str) -> str:
    """The claim with the quotation mark and the full stop that it may lack."""
    found = quoting(claim)
    claim = '"' * found.starts_inside + claim.rstrip(",;: ") + '"' * found.ends_inside
    return claim if is_finished(claim) else f"{claim}."


def _one_sentence(claim: str, row: Mapping[str, Any]) -> str:
    """The claim with semicolons between its sentences: after a full stop, the rest would read as the draft's own."""
    line, *others = split_sentences(claim, row["language"])
    for sentence in others:
        if line.endswith(".") and not line.endswith("..") and not quoting(line).ends_inside:
            line = f"{line[:-1]}; {_uncapitalised(sentence, row)}"
        else:
            line = f"{line} {sentence}"
    return line


def _uncapitalised(sentence: str, row: Mapping[str, Any]) -> str:
    """The sentence as it reads inside another: a name keeps its capital."""
    first = _FIRST_WORD.match(sentence)
    if not first or not first[0].istitle() or first[0] == "I":
        return sentence
    word, text = first[0], f"{row['claim']} {row['report']}"
    if word.lower() not in get_language(row["language"]).stop_words or word in {"May", "Will"}:
        as_name, as_word = (len(re.findall(rf"[a-z,] {form}\b(?! [A-Z])", text)) for form in (word, word.lower()))
        rest = sentence[first.end() :]
        opens_name = rest.startswith(".") or (rest[1:2].isupper() and re.search(rf"[a-z,] {word}\b", text))
        if opens_name or as_name > as_word or not (as_word or is_common_word(word, row["language"])):
            return sentence
    return sentence[0].lower() + sentence[1:]
