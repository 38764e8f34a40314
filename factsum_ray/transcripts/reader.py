"""Files, folders and rows into English transcripts. Whatever does not become one is refused with its reason."""

import os
import posixpath
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings, Recipe
from factsum_ray.corpus import inputs
from factsum_ray.corpus.formats import open_text, read_rows
from factsum_ray.corpus.reading import read_file, to_record
from factsum_ray.corpus.record import Record, SetAside
from factsum_ray.corpus.source import IN_MEMORY
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location
from factsum_ray.transcripts import tables
from factsum_ray.transcripts.captions import caption_sentences, is_captions
from factsum_ray.transcripts.english import require_english
from factsum_ray.transcripts.transcript import (
    MAX_CHARACTERS,
    MAX_SENTENCES,
    Refusal,
    Sentence,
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
        """No folder's listing includes the folder of `results`. With `labelled`, every sentence must have a label."""
        items: list[Any] = [source] if isinstance(source, str | os.PathLike | Mapping) else list(source)
        self.places = [Location.of(item) for item in items if isinstance(item, str | os.PathLike)]
        self.rows = [item for item in items if not isinstance(item, str | os.PathLike)]
        if not items:
            raise FactsumError("no input: name a file or a folder")
        self.files = list(dict.fromkeys(file for place in self.places for file in _files(place, results)))
        self.is_single = self.places == self.files and len(self.files) + bool(self.rows) == 1
        self.settings = Recipe().override(settings, only=("data.columns",)).data  # for corpora
        self.labelled = labelled
        self._real_paths = {os.path.realpath(file.uri) for file in self.files}
        self.refused: list[Refusal] = []

    def __iter__(self) -> Iterator[Transcript]:
        sources = [(file.uri, _read(file, self.settings)) for file in self.files]
        if self.rows:
            sources.append((IN_MEMORY, _given(self.rows, self.settings)))
        entries = (entry for name, own in sources for entry in _or_refusal(name, map(self._checked, own)))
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
    # Asked as of a text file, `is_data` rules out only hidden files and a folder's own papers.
    files = [file for file in place.files() if inputs.is_data(Location(f"{file}.txt"), place)]
    if files := [file for file in files if not (is_inside and file.uri.startswith(f"{results}/"))]:
        return files
    raise FactsumError(f"{place}: nothing to read")


def _read(file: Location, settings: DataSettings) -> Iterator[Transcript | Refusal]:
    ending = posixpath.splitext(file.name.lower().removesuffix(".gz"))[1]
    if ending in TEXT_ENDINGS:
        yield Transcript(file.uri, _text_sentences(_text(file), ending))
    elif not inputs.file_format(file.name):
        raise Unreadable(f"a file's name ends in {', '.join(CAPTION_ENDINGS)}, .md, {inputs.KNOWN_ENDINGS}")
    elif rows := _sentence_rows(file):
        yield Transcript(file.uri, tables.row_sentences(rows))
    else:
        entries = read_file(file, settings, foreign=True)
        yield from (_refusal(entry) if isinstance(entry, SetAside) else _article(file.uri, *entry) for entry in entries)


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


def _text_sentences(text: str, ending: str) -> list[Sentence]:
    if ending in CAPTION_ENDINGS or is_captions(text):
        return caption_sentences(text)
    layout = tables.find_layout(text, "\t")
    return tables.row_sentences(tables.delimited_rows(text, layout)) if layout else plain_sentences(text)


def _sentence_rows(file: Location) -> Iterable[tables.Row] | None:
    """The rows of a table, if each is a sentence of one transcript."""
    if inputs.file_format(file.name) == inputs.DELIMITED:
        with open_text(file) as stream:
            layout = tables.find_layout(stream.read(tables.SNIFFED_CHARACTERS), "\t,;|", may_be_corpus=True)
        return tables.delimited_rows(_text(file), layout) if layout else None
    rows = read_rows(file, tables.NAMES)
    first = next(rows, None)
    if not isinstance(first, tuple) or not tables.is_transcript_table(first[1]):
        return None
    return map(_intact, chain([first], rows))


def _intact(row: tables.Row | SetAside) -> tables.Row:
    if isinstance(row, SetAside):
        raise Unreadable(row.detail, row.row)
    return row


def _given(rows: Sequence[Any], settings: DataSettings) -> Iterator[Transcript | Refusal]:
    if all(isinstance(row, Mapping) and tables.is_transcript_table(row) for row in rows):
        yield Transcript(IN_MEMORY, tables.row_sentences(enumerate(rows, 1)))
        return
    for number, row in enumerate(rows, 1):
        record = to_record(row, settings, IN_MEMORY, number)
        yield _refusal(record) if isinstance(record, SetAside) else _article(IN_MEMORY, number, record)


def _article(file: str, row: int, record: Record) -> Transcript:
    return Transcript(file, plain_sentences(record["report"], is_article=True), row, record["id"])


def _refusal(row: SetAside) -> Refusal:
    return Refusal(row.file, ": ".join(filter(None, [row.reason, row.detail])), row.row)
