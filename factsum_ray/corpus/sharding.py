"""The first step: files into shards of records, with every other row listed in `set-aside.jsonl`."""

import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial, reduce
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.config import DataSettings
from factsum_ray.corpus.input_columns import pack_columns, unpack_columns
from factsum_ray.corpus.inputs import SAVED_TABLES, file_format, find_inputs, input_name, saved_split
from factsum_ray.corpus.reading import read_input
from factsum_ray.corpus.record import REPEATED_ID, ROW_SCHEMA, Repeats, SetAside, is_reviewed
from factsum_ray.corpus.source import Table, sort_source
from factsum_ray.corpus.splits import file_split
from factsum_ray.errors import FactsumError
from factsum_ray.grouping import within_budget
from factsum_ray.output import write_rows
from factsum_ray.store.column_types import TypedRow, Types, common_types, json_value, merge_types
from factsum_ray.store.location import Location
from factsum_ray.store.steps import fingerprint

READ_VERSION = 3
SET_ASIDE = "set-aside.jsonl"
NOT_SAMPLED = "outside data.train_fraction"
SHARD_ROWS = 128
TASK_BYTES = 4 << 20  # small files are read together
SHARD_SCHEMA = ROW_SCHEMA.append(pa.field("file", pa.string())).append(pa.field("row", pa.int64()))


# Runs a function on items, in this process or on a cluster, and yields each item with its result.
Each = Callable[[Callable[[], Callable[[Any], Any]], Sequence[Any]], Iterator[tuple[Any, Any]]]


class Note(NamedTuple):
    """What the driver needs of a shard to find repeated ids and to count its rows."""

    id_hashes: np.ndarray
    reviewed: np.ndarray
    splits: Counter[str]
    languages: Counter[str]
    target_words: int  # in the training rows
    types: Types  # of the input's own columns


def input_files(source: Source, out: Location, spill: Location | None = None) -> dict[Location, int]:
    """The source as files, with their sizes. Results kept inside a data folder are not data.

    Tables in memory are saved in a hidden folder of `spill`, or else of `out`.
    """
    paths, tables = sort_source(source)
    files = {file: size for file, size in find_inputs(paths).items() if not file.uri.startswith(f"{out}/")}
    if paths and not files:
        raise FactsumError(f"--data {paths[0]} lies inside --out {out}: give the results a folder of their own")
    for table in tables:
        files |= _save_table(table, (spill or out) / SAVED_TABLES).files()
    return files


def save_tables(source: Source, folder: Location) -> list[Location]:
    """Saves the source's tables and records as files below `folder`, and returns those files."""
    return [_save_table(table, folder) for table in sort_source(source)[1]]


def _save_table(table: Table, folder: Location) -> Location:
    """The table's file, in a subfolder named by its content. The same rows are never written twice."""
    name = table.name + (".parquet" if table.has_columns else ".jsonl")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Location.of(scratch) / name
        write_rows(table.rows if table.has_columns else map(json_value, table.rows), draft.uri)
        file = folder / draft.digest()[:16] / name
        if not file.exists():
            draft.copy_to(file)
    return file


def data_fingerprint(files: Collection[Location]) -> str:
    """A hash of the files' bytes, and of the format and the split that their names give them."""
    with ThreadPoolExecutor(8) as threads:
        digests = zip(files, threads.map(Location.digest, files), strict=True)
        return fingerprint(
            [(file_format(file.name), saved_split(file) or file_split(file.uri), digest) for file, digest in digests]
        )


def say_set_aside(counts: dict[str, Any]) -> None:
    if reasons := counts["set_aside"]:
        progress.say("read: set aside " + ", ".join(f"{count:,} ({reason})" for reason, count in reasons.items()))


def read_corpus(each: Each, files: dict[Location, int], settings: DataSettings, folder: Location) -> dict[str, Any]:
    folder.delete()  # an interrupted attempt may have dropped repeats already
    notes: dict[str, Note] = {}
    tasks = list(enumerate(within_budget(files, TASK_BYTES, files.__getitem__)))
    with progress.meter("read") as meter:
        for _, task_notes in each(lambda: partial(_read_files, settings, folder), tasks):
            notes |= task_notes
            meter.advance(sum(len(note.id_hashes) for note in task_notes.values()))
    notes = dict(sorted(notes.items()))
    types: Types = reduce(merge_types, (note.types for note in notes.values()), {})
    # Every shard states the same columns and types, so that the parts of a Parquet result agree.
    revisions = {name: set[int]() for name, note in notes.items() if list(note.types.items()) != list(types.items())}
    revisions |= _find_repeats(notes)
    for (name, _), note in each(lambda: partial(_revise_shard, folder, types), sorted(revisions.items())):
        notes[name] = note

    reasons, example = _gather_set_aside(folder)
    splits: Counter[str] = sum((note.splits for note in notes.values()), Counter())
    failed = reasons.total() - reasons[NOT_SAMPLED]
    if failed > splits.total() + reasons[NOT_SAMPLED]:
        raise FactsumError(
            f"{failed:,} of {splits.total() + reasons.total():,} rows cannot be used, such as {example}. "
            f"All are listed in {folder / SET_ASIDE}"
        )
    return {
        "counts": {
            "rows_in": splits.total() + reasons.total(),
            "rows_out": splits.total(),
            "set_aside": dict(reasons),
            "splits": dict(splits),
        },
        "languages": sorted({language for note in notes.values() for language in note.languages}),
        "target_words": round(sum(note.target_words for note in notes.values()) / max(splits["train"], 1)),
        "shards": {name: dict(note.splits) for name, note in notes.items()},
    }


def _read_files(settings: DataSettings, folder: Location, task: tuple[int, list[Location]]) -> dict[str, Note]:
    number, files = task
    set_aside: list[SetAside] = []

    def records() -> Iterator[dict[str, Any]]:
        for file in files:
            for entry in read_input(file, settings, keep_columns=True):
                if isinstance(entry, SetAside):
                    set_aside.append(entry)
                    continue
                row, record, _ = entry
                if record["split"] == "train" and _hash(record["id"]) >= settings.train_fraction * 2**64:
                    set_aside.append(SetAside(input_name(file), row, NOT_SAMPLED, id=record["id"]))
                else:
                    yield {**record, "file": input_name(file), "row": row}

    notes = {}
    for part, rows in enumerate(within_budget(records(), SHARD_ROWS)):
        name = f"part-{number:05}-{part:06}.parquet"
        notes[name] = _write_shard(rows, folder / name)
    (folder / "pieces" / f"files-{number:05}").write_json_lines(map(asdict, set_aside))
    return notes


def _write_shard(rows: list[dict[str, Any]], file: Location, types: Types | None = None) -> Note:
    columns = list(map(unpack_columns, rows))
    types = common_types(columns) if types is None else types
    for row, values in zip(rows, columns, strict=True):
        row["columns"] = pack_columns(TypedRow(values, types), row)
    file.write_table(pa.Table.from_pylist(rows, SHARD_SCHEMA))
    return Note(
        np.array([_hash(row["id"]) for row in rows], np.uint64),
        np.array(list(map(is_reviewed, rows)), bool),
        Counter(row["split"] for row in rows),
        Counter(row["language"] for row in rows),
        sum(len(row["justification"].split()) for row in rows if row["split"] == "train"),
        types,
    )


def _hash(identifier: str) -> int:
    return int.from_bytes(blake2b(identifier.encode(), digest_size=8).digest())


def _find_repeats(notes: dict[str, Note]) -> dict[str, set[int]]:
    """The places of the rows with a repeated id, for each shard that has any."""
    repeats = Repeats({key for note in notes.values() for key in note.id_hashes[note.reviewed].tolist()})
    found = {
        name: set(np.flatnonzero(list(map(repeats.is_repeat, note.id_hashes.tolist(), note.reviewed))).tolist())
        for name, note in notes.items()
    }
    return {name: places for name, places in found.items() if places}


def _revise_shard(folder: Location, types: Types, task: tuple[str, set[int]]) -> Note:
    """Writes a shard again with these types, and without the rows at the task's places."""
    name, places = task
    # Places refer to the shard as it was first written, which a retried task must still find.
    original = folder / "originals" / name
    if not original.exists():
        (folder / name).copy_to(original)
    table = original.read_table()
    repeated = pa.array([place in places for place in range(len(table))])
    rows = table.filter(repeated).select(["file", "row", "id"]).to_pylist()
    (folder / "pieces" / name).write_json_lines(asdict(SetAside(reason=REPEATED_ID, **row)) for row in rows)
    return _write_shard(table.filter(pc.invert(repeated)).to_pylist(), folder / name, types)


def _gather_set_aside(folder: Location) -> tuple[Counter[str], str]:
    """Joins the workers' lists into one file. Returns the count of each reason, and the first fault."""
    reasons: Counter[str] = Counter()
    examples: list[str] = []

    def rows() -> Iterator[dict[str, Any]]:
        for piece in (folder / "pieces").children():
            for row in piece.read_json_lines():
                reasons[row["reason"]] += 1
                if not examples and row["reason"] != NOT_SAMPLED:
                    examples.append(str(SetAside(**row)))
                yield row

    (folder / SET_ASIDE).write_json_lines(rows())
    (folder / "pieces").delete()
    (folder / "originals").delete()
    return reasons, "".join(examples)
