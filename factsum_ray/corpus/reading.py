"""Turns files and tables into clean records. Every row becomes a record or is set aside with its reason."""

import hashlib
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, filterfalse, islice
from typing import Any, NamedTuple

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings
from factsum_ray.corpus.cleaning import clean_line, clean_text, strip_claim, tidy
from factsum_ray.corpus.columns import Cells, choose_columns, named_columns
from factsum_ray.corpus.dates import is_day_first, normalise_date
from factsum_ray.corpus.formats import numbered_rows, read_rows
from factsum_ray.corpus.identifying import identify_language
from factsum_ray.corpus.input_columns import original_columns, pack_columns
from factsum_ray.corpus.inputs import PAGE, file_format, find_inputs, input_name
from factsum_ray.corpus.languages import detect_language, get_language, languages
from factsum_ray.corpus.ratings import without_ratings, without_veracity_words
from factsum_ray.corpus.record import (
    BROKEN_ROW,
    MAX_CHARACTERS,
    MAX_SENTENCES,
    NO_REPORT,
    OTHER_LANGUAGE,
    REPEATED_ID,
    TOO_LONG,
    TOO_MANY_SENTENCES,
    Record,
    RecordWithColumns,
    Repeats,
    SetAside,
    is_reviewed,
)
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.corpus.source import Table, sort_source
from factsum_ray.corpus.splits import file_split, hashed_split, named_split
from factsum_ray.corpus.tables import Row
from factsum_ray.errors import FactsumError
from factsum_ray.store.column_types import json_value
from factsum_ray.store.location import Location

_COLUMNS_WITHIN = 200  # rows: those of a JSON file need not all have the same keys
_NULLS = frozenset(
    {"NULL", "null", "NaN", "nan", "NA", "N/A", "n/a", "None", "<NA>", "NaT", "\\N"}
    | {"#N/A", "#NAME?", "#VALUE!", "#REF!", "#NULL!", "#ERROR!"}  # a spreadsheet's errors
)
_GUARDED_ID = re.compile(r'="([\w .-]*)"|\'(\d+)')  # how people keep a spreadsheet from reading 007 as 7
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d\d")
_TEXT_FIELDS = ("claim", "report", "justification", "headline", "abstract")


class Entry(NamedTuple):
    row: int
    record: Record
    cells: Mapping[str, Any]  # what the record was made from


class _Unusable(Exception):
    """Carries the reason and the detail for setting a row aside."""


def usable_records(source: Source, settings: DataSettings, foreign_pages: bool = False) -> Iterator[dict[str, Any]]:
    """The source's records, as rows of `ROW_SCHEMA`. Each row that is set aside is named on standard error."""
    used = failed = 0
    for entry in read_records(source, settings, foreign_pages=foreign_pages, keep_columns=True):
        if isinstance(entry, SetAside):
            failed += 1
            progress.say(f"set aside: {entry}")
        else:
            used += 1
            yield dict(entry)
    if failed > used:
        raise FactsumError(f"{failed:,} of {failed + used:,} rows cannot be used")


def rereadable_inputs(source: Source) -> list[Location | Table]:
    """The source's files, then its tables. A table's rows are listed, so that they can be read more than once."""
    paths, tables = sort_source(source)
    return [*find_inputs(paths), *(replace(table, rows=list(table.rows)) for table in tables)]


def read_records(
    source: Source, settings: DataSettings, *, foreign_pages: bool = False, keep_columns: bool = False
) -> Iterator[Record | SetAside]:
    """The records of the source's files, then of its tables, each id once.

    With `foreign_pages`, a saved page may be in any language. With `keep_columns`, each record also has `columns`.
    """
    inputs = rereadable_inputs(source)
    repeats = Repeats(_reviewed_ids(inputs, settings))
    is_empty = True
    for part in inputs:
        for entry in read_input(part, settings, foreign_pages and _is_page(part), keep_columns):
            is_empty = False
            if isinstance(entry, SetAside):
                yield entry
            elif repeats.is_repeat(entry.record["id"], is_reviewed(entry.record)):
                yield SetAside(name_of(part), entry.row, REPEATED_ID, id=entry.record["id"])
            else:
                yield entry.record
    if is_empty:
        raise FactsumError(f"{', '.join(map(name_of, inputs[:5]))}: no rows")


def source_rows(source: Source) -> Iterator[tuple[str, Row | SetAside]]:
    """The source's rows as they stand, uncleaned, each with the name of its file or table."""
    paths, tables = sort_source(source)
    inputs: list[Location | Table] = [*find_inputs(paths), *tables]
    return ((name_of(part), row) for part in inputs for row in input_rows(part))


def name_of(part: Location | Table) -> str:
    return part.name if isinstance(part, Table) else input_name(part)


def input_rows(part: Location | Table, more_names: Collection[str] = ()) -> Iterator[Row | SetAside]:
    return numbered_rows(part.rows, part.name) if isinstance(part, Table) else read_rows(part, more_names)


def _is_page(part: Location | Table) -> bool:
    return isinstance(part, Location) and file_format(part.name) == PAGE


def _reviewed_ids(inputs: Iterable[Location | Table], settings: DataSettings) -> set[str]:
    """The ids of editors' records. This first pass cleans an input's rows only if an editor's may be among them."""
    named = named_columns(settings)
    column = named.get("origin", "origin")
    ids: set[str] = set()
    for part in filterfalse(_is_page, inputs):
        with suppress(FactsumError):  # the second pass reports it, after the rows that come before it
            origins = (row[1].get(column) for row in input_rows(part, named.values()) if not isinstance(row, SetAside))
            if any(isinstance(origin, str) and "editor" in origin.lower() for origin in origins):
                records = (entry.record for entry in read_input(part, settings) if not isinstance(entry, SetAside))
                ids.update(record["id"] for record in records if is_reviewed(record))
    return ids


def read_input(
    part: Location | Table, settings: DataSettings, foreign: bool = False, keep_columns: bool = False
) -> Iterator[Entry | SetAside]:
    """The records of one file or table. Ids may repeat. `foreign` keeps records in unknown languages."""
    file, rows = name_of(part), input_rows(part, named_columns(settings).values())
    top = list(islice(rows, _COLUMNS_WITHIN))
    parsed = [row[1] for row in top if not isinstance(row, SetAside)]
    day_first = None
    if parsed and (isinstance(part, Location) or part.has_columns):
        columns = _require_columns(list(dict.fromkeys(chain.from_iterable(parsed))), settings, file)
        day_first = is_day_first(str(cells.get(columns.get("date", ""))) for cells in parsed)
    names: tuple[str, ...] | None = None
    for row in chain(top, rows):
        if isinstance(row, SetAside):
            yield row
            continue
        number, cells = row
        if tuple(cells) != names:
            names = tuple(cells)
            columns = choose_columns(names, settings)
        record = _convert(cells, columns, settings, file, number, day_first, foreign, keep_columns)
        yield record if isinstance(record, SetAside) else Entry(number, record, cells)


def to_record(
    row: Mapping[str, Any], settings: DataSettings, file: str, number: int, keep_columns: bool = False
) -> Record | SetAside:
    """The record of one row. `file` and `number` name its place if it is set aside."""
    cells = Cells(row)
    return _convert(cells, choose_columns(cells, settings), settings, file, number, keep_columns=keep_columns)


def _require_columns(found: list[str], settings: DataSettings, file: str) -> dict[str, str]:
    columns = choose_columns(found, settings)
    listing = f"its columns are {', '.join(found[:40]) or 'none'}"
    if "report" not in columns:
        raise FactsumError(f"{file}: no report column; {listing}. Name it with data.columns.report=NAME")
    for field, name in columns.items():
        if name not in found:
            raise FactsumError(f"{file}: no column '{settings.columns[field]}' for data.columns.{field}; {listing}")
    return columns


def _convert(
    cells: Mapping[str, Any],
    columns: Mapping[str, str],
    settings: DataSettings,
    file: str,
    number: int,
    day_first: bool | None = None,
    foreign: bool = False,
    keep_columns: bool = False,
) -> Record | SetAside:
    texts = {field: _as_text(cells.get(name), nulls=field != "id") for field, name in columns.items()}
    try:
        for field in _TEXT_FIELDS:
            if texts.get(field, "") is None:
                raise _Unusable(BROKEN_ROW, f"its {field} is not text")
        record = _build({field: text or "" for field, text in texts.items()}, settings, file, day_first, foreign)
    except _Unusable as unusable:
        reason, detail = unusable.args
        return SetAside(file, number, reason, detail, tidy((texts.get("id") or "")[:200]))
    if not keep_columns:
        return record
    held = {field for field in record if columns.get(field) == field and texts[field] is not None}
    if (split := texts.get("split")) and record["split"] not in (split, named_split(split)):
        held.discard("split")  # the record's split says something else
    others = original_columns(cells, lambda name, value: name not in held or value is not cells[name])
    try:
        return RecordWithColumns(**record, columns=pack_columns(others, record))
    except RecursionError:
        return SetAside(file, number, BROKEN_ROW, "a column is nested too deeply", record["id"])


def _as_text(value: Any, nulls: bool = True) -> str | None:
    """A cell as a CSV file would hold it; None for a structure that has no such form."""
    match value:
        case str():
            return "" if nulls and len(value) < 12 and value.strip() in _NULLS else value
        case None:
            return ""
        case bool():  # a spreadsheet's idea of the verdicts "true" and "false"
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else str(int(value) if value.is_integer() and value < 1e16 else value)
        case bytes():
            text = value.decode(errors="replace")
            return text if text.encode() == value else None
        case list() | tuple():  # paragraphs
            return "\n".join(value) if all(isinstance(part, str) for part in value) else None
        case dict():  # such as {"name": ...} for a speaker
            name = value.get("name")
            return name if isinstance(name, str) else None
    if hasattr(value, "tolist"):  # NumPy's values
        return _as_text(value.tolist(), nulls)
    return "" if json_value(value) is None else _as_text(str(value), nulls)


def _build(texts: dict[str, str], settings: DataSettings, file: str, day_first: bool | None, foreign: bool) -> Record:
    if (size := sum(map(len, texts.values()))) > MAX_CHARACTERS:
        raise _Unusable(TOO_LONG, f"{size:,} characters; the limit is {MAX_CHARACTERS:,}")

    def line(field: str) -> str:
        return tidy(text).replace("\n", " ") if (text := texts.get(field)) else ""

    claim = clean_line(texts.get("claim", ""))
    report = strip_claim(clean_text(texts.get("report", "")), claim)
    if not any(map(str.isalnum, report)):
        raise _Unusable(NO_REPORT, "")
    language = _language(line("language"), report, settings, foreign)
    known = language in languages()
    if known and len(report) > 2 * MAX_SENTENCES and (count := len(split_sentences(report, language))) > MAX_SENTENCES:
        raise _Unusable(TOO_MANY_SENTENCES, f"{count:,} sentences; the limit is {MAX_SENTENCES:,}")
    record = Record(
        id=_identifier(line("id")),
        claim=claim,
        report=report,
        justification=_target(texts, language, settings),
        verdict=line("verdict"),
        speaker=line("speaker"),
        date=normalise_date(line("date"), day_first),
        url=line("url"),
        language=language,
        origin=line("origin"),
        split="unlabelled",
    )
    if not record["id"]:
        content = "\0".join((claim, report, record["speaker"], record["date"], record["url"]))
        record["id"] = hashlib.sha256(content.encode()).hexdigest()[:16]
    if is_reviewed(record):
        record["split"] = "train"
    elif record["justification"]:
        record["split"] = named_split(line("split")) or file_split(file) or hashed_split(claim or report)
    return record


def _identifier(text: str) -> str:
    if _ROUNDED_ID.fullmatch(text):
        raise _Unusable(BROKEN_ROW, "its id is a number that has lost digits; save that column as text")
    return (guarded[1] or guarded[2] or "").strip() if (guarded := _GUARDED_ID.fullmatch(text)) else text


def _language(stated: str, report: str, settings: DataSettings, foreign: bool) -> str:
    wanted = get_language(settings.language).code if settings.language else None
    try:
        stated_code = get_language(stated).code if stated else None
    except FactsumError as error:
        if foreign and not wanted:
            return stated
        raise _Unusable(OTHER_LANGUAGE, str(error)[:200]) from None
    if not wanted:
        return stated_code or (foreign and identify_language(report)) or detect_language(report) or "en"
    if (found := detect_language(report) or stated_code or wanted) != wanted:
        raise _Unusable(OTHER_LANGUAGE, f"it is in {get_language(found).name}, and data.language is {wanted}")
    return wanted


def _target(texts: Mapping[str, str], language: str, settings: DataSettings) -> str:
    if "justification" not in texts:
        return clean_line(texts.get("headline") or texts.get("abstract", ""))
    text = clean_text(texts["justification"])
    # A row with `origin` is taken for our output, where a "justification" without claim or verdict is a headline.
    is_news = settings.target != "justification" or "origin" in texts
    if language not in languages() or (is_news and not (texts.get("claim") or texts.get("verdict"))):
        return text
    return (without_veracity_words if settings.cleaning == "thesis" else without_ratings)(text, language)
