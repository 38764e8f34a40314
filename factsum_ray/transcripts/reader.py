"""Turns files, folders and tables into English transcripts. Anything else is refused with its reason."""

import os
import posixpath
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings, Recipe
from factsum_ray.corpus import inputs
from factsum_ray.corpus.columns import choose_columns, column_name
from factsum_ray.corpus.delimited import SEPARATORS
from factsum_ray.corpus.formats import open_text
from factsum_ray.corpus.input_columns import original_columns
from factsum_ray.corpus.reading import Entry, input_rows, name_of, read_input
from factsum_ray.corpus.record import SetAside
from factsum_ray.corpus.source import Table, sort_source
from factsum_ray.corpus.tables import Row
from factsum_ray.errors import FactsumError
from factsum_ray.store.column_types import json_row
from factsum_ray.store.location import Location
from factsum_ray.transcripts import tables
from factsum_ray.transcripts.captions import caption_sentences, is_captions
from factsum_ray.transcripts.english import require_english
from factsum_ray.transcripts.transcript import (
    MAX_CHARACTERS,
    MAX_SENTENCES,
    Refusal,
    Transcript,
    Unreadable,
    place_of,
)
from factsum_ray.transcripts.turns import plain_sentences

CAPTION_ENDINGS = (".srt", ".vtt")
TEXT_ENDINGS = (*CAPTION_ENDINGS, ".txt", ".md", "")


class Reader:
    """Iterates over a source's transcripts, and keeps what it refused. It is an error if nothing is left."""

    def __init__(
        self, source: Source, settings: Iterable[str] = (), results: Location | None = None, labelled: bool = False
    ) -> None:
        """Files in the folder `results` are not read. With `labelled`, every sentence must have a label."""
        self.places, self.tables = sort_source(source)
        self.files = list(dict.fromkeys(file for place in self.places for file in _files(place, results)))
        self.is_single = self.places == self.files and len(self.files) + len(self.tables) == 1
        self.settings = Recipe().override(settings, only=("data.columns",)).data  # for corpora
        self.labelled = labelled
        self._real_paths = {os.path.realpath(file.uri) for file in self.files}
        self.refused: list[Refusal] = []

    def __iter__(self) -> Iterator[Transcript]:
        parts: list[Location | Table] = [*self.files, *self.tables]
        checked = ((name_of(part), map(self._checked, _read(part, self.settings))) for part in parts)
        entries = chain.from_iterable(_or_refusal(*pair) for pair in checked)
        opening = list(islice(entries, 2))
        if len(opening) == 1 and isinstance(opening[0], Refusal):
            self.refused.append(opening[0])
            raise FactsumError(str(opening[0]))  # a lone refusal is the error itself
        used = 0
        for entry in chain(opening, entries):
            if isinstance(entry, Transcript):
                used += 1
                yield entry
            else:
                self.refuse(entry)
        if not used:
            raise FactsumError("none of the input can be used")

    def protect(self, target: Location) -> Location:
        """The place for a result, unless writing there would destroy an input."""
        if os.path.realpath(target.uri) in self._real_paths:
            raise FactsumError(f"{target} is the input: give the result another place")
        return target

    def refuse(self, refusal: Refusal) -> None:
        self.refused.append(refusal)
        progress.say(f"refused: {refusal}")

    def _checked(self, entry: Transcript | Refusal) -> Transcript | Refusal:
        if isinstance(entry, Refusal):
            return entry
        try:
            if len(entry.sentences) > MAX_SENTENCES:
                raise Unreadable(f"more than {MAX_SENTENCES:,} sentences")
            if self.labelled and (lines := [sentence.line for sentence in entry.sentences if sentence.label is None]):
                raise Unreadable(f"line {lines[0]} has no label; a row is line number, speaker, sentence, and 0 or 1")
            require_english(entry.sentences, place_of(entry.file, entry.row))
        except Unreadable as error:
            return Refusal(entry.file, error.args[0], entry.row)
        return entry


def _or_refusal(file: str, entries: Iterator[Transcript | Refusal]) -> Iterator[Transcript | Refusal]:
    try:
        yield next(entries, Refusal(file, "it has no rows"))
        yield from entries
    except Unreadable as error:
        yield Refusal(file, *error.args)
    except FactsumError as error:
        yield Refusal(file, str(error).removeprefix(f"{file}: "))
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        yield Refusal(file, f"cannot be read: {error}")


def _files(place: Location, results: Location | None) -> list[Location]:
    if not place.exists():
        raise FactsumError(f"{place}: no such file or folder")
    if not place.is_folder():
        return [place]
    if place == results:
        raise FactsumError(f"{place} is the input: give the results a folder of their own")
    is_inside = results and results.uri.startswith(f"{place}/")
    files = [file for file in place.files() if not inputs.is_passed_over(file, place)]
    if files := [file for file in files if not (is_inside and file.uri.startswith(f"{results}/"))]:
        return files
    raise FactsumError(f"{place}: nothing to read")


def _read(part: Location | Table, settings: DataSettings) -> Iterator[Transcript | Refusal]:
    name, ending = name_of(part), posixpath.splitext(part.name.lower().removesuffix(".gz"))[1]
    if isinstance(part, Table):
        part = replace(part, rows=list(part.rows))
    elif ending in TEXT_ENDINGS:
        yield _text_transcript(name, _text(part), ending)
        return
    elif not inputs.file_format(part.name):
        raise Unreadable(f"a file's name ends in {', '.join(CAPTION_ENDINGS)}, .md, {inputs.KNOWN_ENDINGS}")
    if rows := _sentence_rows(part):
        yield tables.rows_transcript(name, rows)
        return
    for entry in read_input(part, settings, foreign=isinstance(part, Location)):
        if isinstance(entry, SetAside):
            yield Refusal(entry.file, ": ".join(filter(None, [entry.reason, entry.detail])), entry.row)
        else:
            yield _article(name, entry, settings)


def _text(file: Location) -> str:
    with open_text(file) as stream:
        text = stream.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"more than {MAX_CHARACTERS:,} characters")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise Unreadable("it has bytes that are not in the file's encoding", line) from None
    return text.lstrip("\ufeff")


def _text_transcript(file: str, text: str, ending: str) -> Transcript:
    if ending in CAPTION_ENDINGS or is_captions(text):
        return Transcript(file, caption_sentences(text))
    if layout := tables.transcript_layout(text, "\t"):
        return tables.rows_transcript(file, tables.delimited_rows(text, layout))
    return Transcript(file, plain_sentences(text))


def _sentence_rows(part: Location | Table) -> Iterable[Row] | None:
    """The rows of a table, if they are the sentences or turns of one transcript."""
    if isinstance(part, Location) and inputs.file_format(part.name) == inputs.DELIMITED:
        with open_text(part) as stream:
            layout = tables.transcript_layout(stream.read(tables.SNIFFED_CHARACTERS), SEPARATORS, may_be_corpus=True)
        return tables.delimited_rows(_text(part), layout) if layout else None
    rows = input_rows(part, tables.NAMES)
    opening = list(islice(rows, None if isinstance(part, Table) else 1))
    if opening and all(isinstance(row, tuple) and tables.is_transcript_table(row[1]) for row in opening):
        return map(_intact, chain(opening, rows))
    return None


def _intact(row: Row | SetAside) -> Row:
    if isinstance(row, SetAside):
        raise Unreadable(row.detail, row.row)
    return row


def _article(file: str, entry: Entry, settings: DataSettings) -> Transcript:
    """The record's report as a transcript. Each sentence gets the row's other columns."""
    sentences = plain_sentences(entry.record["report"], is_article=True)
    report = choose_columns(entry.cells, settings)["report"]
    columns = json_row(original_columns(entry.cells, lambda name, _: name != "id" and column_name(str(name)) != report))
    return Transcript(file, sentences, entry.row, entry.record["id"], {part.line: columns for part in sentences})
