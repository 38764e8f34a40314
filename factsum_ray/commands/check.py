"""`factsum check`: anyone's summaries against their reports."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings, Recipe
from factsum_ray.corpus.cleaning import tidy
from factsum_ray.corpus.columns import Cells, named_columns
from factsum_ray.corpus.input_columns import unpack_columns, with_columns
from factsum_ray.corpus.reading import Entry, input_rows, name_of, read_input, rereadable_inputs
from factsum_ray.corpus.record import BROKEN_ROW, RECORD_SCHEMA, TOO_LONG, SetAside
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.checkers import FINDINGS, Checker, Report
from factsum_ray.extraction.draft import ONE_SENTENCE_WORDS
from factsum_ray.grouping import within_budget
from factsum_ray.store.column_types import TypedRow, json_row, json_value

ROWS_AT_ONCE = 64
MAX_SUMMARY_CHARACTERS = 20_000

_SENTENCES = ("sentences", pa.list_(pa.struct([("text", pa.string())])))
_TYPES = {field.name: field.type for field in pa.schema([*RECORD_SCHEMA, ("summary", "string"), *FINDINGS, _SENTENCES])}


class _Row(NamedTuple):
    record: dict[str, Any]
    summary: str
    columns: TypedRow  # the input's other columns
    refusal: str = ""  # why it cannot be checked


def check_rows(source: Source, settings: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Each row in order, with what the check found. One that cannot be checked has no `support`, and says why."""
    recipe = Recipe().override(settings, only=("data.", "check."))
    checker, rows = Checker(recipe.check), _read(source, recipe.data)
    usable = total = 0
    with progress.meter("summaries") as meter:
        for part in within_budget(rows, ROWS_AT_ONCE):
            batch = [(_report(row.record, row.summary), tidy(row.summary)) for row in part if not row.refusal]
            checked = zip(batch, checker.check(batch), strict=True)
            for row in part:
                result = {name: row.record.get(name, "") for name in RECORD_SCHEMA.names} | {"summary": row.summary}
                if row.refusal:
                    progress.say(row.refusal)
                    result |= {"evidence": [], "flags": [], "support": None, "check_note": row.refusal, "sentences": []}
                else:
                    (report, _), findings = next(checked)
                    result |= asdict(findings) | {"sentences": [{"text": text} for text in report.row["sentences"]]}
                yield with_columns(TypedRow(result, _TYPES), row.columns)
            usable, total = usable + len(batch), total + len(part)
            meter.advance(len(part))
    if not total:
        raise FactsumError("nothing to check: the input has no rows")
    if 2 * usable < total:
        raise FactsumError(f"{total - usable:,} of {total:,} rows cannot be checked")


def _report(record: dict[str, Any], summary: str) -> Report:
    is_headline = not (record["claim"] or record["verdict"]) and len(summary.split()) <= ONE_SENTENCE_WORDS
    return Report(record | {"sentences": split_sentences(record["report"], record["language"])}, is_headline)


def _read(source: Source, settings: DataSettings) -> Iterator[_Row]:
    for part in rereadable_inputs(source):
        has_summaries = False
        # A row that is set aside has lost its columns, so the rows are read a second time, as they stand.
        given = input_rows(part, named_columns(settings).values())
        for entry, row in zip(read_input(part, settings, keep_columns=True), given, strict=True):
            if isinstance(row, SetAside):
                yield _Row({}, "", TypedRow({}, {}), f"not checked: {row}")
                continue
            number, cells = row
            has_summaries |= "summary" in cells
            if not has_summaries:
                raise FactsumError(
                    f"{name_of(part)}, row {number}: no summary column; its columns are {', '.join(cells)}"
                )
            yield _row(entry, cells, name_of(part), number)


def _row(entry: Entry | SetAside, cells: Mapping[str, Any], file: str, number: int) -> _Row:
    summary = json_value(cells.get("summary")) or ""
    if isinstance(summary, list | dict):
        entry = SetAside(file, number, BROKEN_ROW, "its summary is not text")
    elif len(str(summary)) > MAX_SUMMARY_CHARACTERS:
        entry = SetAside(file, number, TOO_LONG, f"a summary may have {MAX_SUMMARY_CHARACTERS:,}")
    if isinstance(entry, SetAside):
        columns = json_row(cells.original if isinstance(cells, Cells) else cells)
        held = {name: str(columns[name]) for name in RECORD_SCHEMA.names if columns.get(name) is not None}
        return _Row(held, str(summary), _without(columns, {"summary", *RECORD_SCHEMA.names}), f"not checked: {entry}")
    record = dict(entry[1])
    return _Row(record, str(summary), _without(unpack_columns(record), {"summary"}))


def _without(columns: TypedRow, names: Collection[str]) -> TypedRow:
    values = {name: value for name, value in columns.items() if name not in names}
    return TypedRow(values, {name: kind for name, kind in columns.types.items() if name not in names})
