"""What may be learnt from a corpus of fact-checks: its claims as they were spoken, and other people's quotations."""

import re
from collections.abc import Iterable, Iterator, Mapping
from random import Random
from typing import Any

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings
from factsum_ray.corpus.formats import open_text
from factsum_ray.corpus.inputs import TEXT, file_format, find_inputs
from factsum_ray.corpus.reading import usable_records
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.corpus.source import sort_source
from factsum_ray.corpus.words import words
from factsum_ray.errors import FactsumError

# Fact-checkers covered CheckThat!'s debates and speeches, often in paraphrase. Learning from that would be a leak.
EXCLUDED_FROM, EXCLUDED_TO = "2015-07-01", "2019-03-31"
MOST_SENTENCES = 9000  # of each kind
LEAST_WORDS = 3
MOST_SHARED_WORDS = 0.25  # with the claim: a report also quotes the claim itself

_QUOTATION = re.compile(r"[\"“]([^\"“”]++)[\"”]")
_EDITING = re.compile(r"^Says (?:that )?|[\"“”()\[\]…]|\.\.\.")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def learnable_records(source: Source) -> Iterator[Mapping[str, Any]]:
    """The English records, less each fact-check that is undated or dated within the excluded period."""
    excluded = 0
    for record in usable_records(source, DataSettings(language="en")):
        is_fact_check = record["claim"] or record["verdict"] or "politifact" in record["url"]
        date = record["date"]
        if is_fact_check and (not _ISO_DAY.fullmatch(date) or EXCLUDED_FROM <= date <= EXCLUDED_TO):
            excluded += 1
        else:
            yield record
    if excluded:
        progress.say(f"left out {excluded:,} fact-checks that are undated or dated {EXCLUDED_FROM} to {EXCLUDED_TO}")


def usable_paragraphs(source: Source) -> Iterator[str]:
    """Text to train word vectors on. A plain text file may be of any size, as such corpora are."""
    paths, tables = sort_source(source)
    files = find_inputs(paths)
    others = [file.uri for file in files if file_format(file.name) != TEXT]
    for file in files:
        if file_format(file.name) == TEXT:
            with open_text(file) as text:
                yield from text
    for record in learnable_records([*others, *tables]) if others or tables else ():
        yield from f"{record['claim']}\n{record['report']}".splitlines()


def claims_and_quotations(records: Iterable[Mapping[str, Any]], seed: int) -> tuple[list[str], list[str]]:
    """Sentences that were checked, and sentences on the same subjects that the reports only quote."""
    claims: set[str] = set()
    quotations: set[str] = set()
    for record in records:
        if record["claim"]:
            claims.update(_spoken(record["claim"]))
            quotations.update(_other_quotations(record["report"], record["claim"]))
    quotations -= claims
    if not claims or not quotations:
        raise FactsumError(
            f"the fact-checks give {len(claims):,} claims and {len(quotations):,} other quotations, and both are needed"
        )
    return _sample(claims, seed), _sample(quotations, seed)


def _sample(sentences: set[str], seed: int) -> list[str]:
    return Random(seed).sample(sorted(sentences), min(len(sentences), MOST_SENTENCES))


def _spoken(text: str) -> list[str]:
    """The text's sentences without a fact-checker's editing marks, by which a model could recognise claims."""
    text = " ".join(_EDITING.sub("", text).split())
    text = text[:1].upper() + (text[1:-1] + "." if text.endswith(",") else text[1:])
    return [sentence for sentence in split_sentences(text, "en") if len(sentence.split()) >= LEAST_WORDS]


def _other_quotations(report: str, claim: str) -> Iterator[str]:
    claimed = _long_words(claim)
    for quotation in (found for paragraph in report.splitlines() for found in _QUOTATION.findall(paragraph)):
        if quotation[0].isupper() and quotation[-1] in ".,?!":  # whole sentences
            for sentence in _spoken(quotation):
                if len((found := _long_words(sentence)) & claimed) <= MOST_SHARED_WORDS * len(found):
                    yield sentence


def _long_words(text: str) -> set[str]:
    return {word for word in words(text) if len(word) > 3}
