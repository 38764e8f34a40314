"""The first step: files into shards of records, with every other row listed in `set-aside.jsonl`."""

import json
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.arguments import Place
from factsum_ray.config import DataSettings
from factsum_ray.corpus.inputs import file_format, find_inputs
from factsum_ray.corpus.reading import read_file
from factsum_ray.corpus.record import RECORD_SCHEMA, REPEATED_ID, SetAside, is_reviewed
from factsum_ray.corpus.splits import file_split
from factsum_ray.errors import FactsumError
from factsum_ray.grouping import within_budget
from factsum_ray.store.location import Location
from factsum_ray.store.steps import fingerprint

READ_VERSION = 2
SET_ASIDE = "set-aside.jsonl"
NOT_SAMPLED = "outside data.train_fraction"
SHARD_ROWS = 128
TASK_BYTES = 4 << 20  # small files are read together
SHARD_SCHEMA = RECORD_SCHEMA.append(pa.field("file", pa.string())).append(pa.field("row", pa.int64()))


# Runs a function on items, in this process or on a cluster, and yields each item with its result.
Each = Callable[[Callable[[], Callable[[Any], Any]], Sequence[Any]], Iterator[tuple[Any, Any]]]


class Note(NamedTuple):
    """What the driver learns of a shard: nine bytes a row and a few counts."""

    id_hashes: np.ndarray
    reviewed: np.ndarray
    splits: Counter[str]
    languages: Counter[str]
    target_words: int  # in the training rows


def inputs_outside(out: Location, paths: Iterable[Place]) -> dict[Location, int]:
    """The input files with their sizes. Results kept inside a data folder are not data."""
    names = [os.fspath(path) for path in paths]
    files = {file: size for file, size in find_inputs(names).items() if not file.uri.startswith(f"{out}/")}
    if not files:
        raise FactsumError(f"--data {names[0]} lies inside --out {out}: give the results a folder of their own")
    return files


def data_fingerprint(files: Collection[Location]) -> str:
    """Of the files' bytes. Of a name, only what changes how the file is read counts."""
    with ThreadPoolExecutor(8) as threads:
        digests = zip(files, threads.map(Location.digest, files), strict=True)
        return fingerprint([(file_format(file.name), file_split(file.uri), digest) for file, digest in digests])


def say_set_aside(counts: dict[str, Any]) -> None:
    if reasons := counts["set_aside"]:
        progress.say("read: set aside " + ", ".join(f"{count:,} ({reason})" for reason, count in reasons.items()))


def read_corpus(each: Each, files: dict[Location, int], settings: DataSettings, folder: Location) -> dict[str, Any]:
    folder.delete()  # an interrupted attempt may have dropped repeats already
    notes: dict[str, Note] = {}
    tasks = list(enumerate(within_budget(files, TASK_BYTES, files.__getitem__)))
    with progress.meter("read") as meter:
        for _, own_notes in each(lambda: partial(_read_files, settings, folder), tasks):
            notes |= own_notes
            meter.advance(sum(len(note.id_hashes) for note in own_notes.values()))
    notes = dict(sorted(notes.items()))
    for (name, _), note in each(lambda: partial(_drop_repeats, folder), _find_repeats(notes)):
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
            for entry in read_file(file, settings):
                if isinstance(entry, SetAside):
                    set_aside.append(entry)
                    continue
                row, record = entry
                if record["split"] == "train" and _hash(record["id"]) >= settings.train_fraction * 2**64:
                    set_aside.append(SetAside(file.uri, row, NOT_SAMPLED, id=record["id"]))
                else:
                    yield {**record, "file": file.uri, "row": row}

    notes, stream = {}, records()
    for part, rows in enumerate(iter(lambda: list(islice(stream, SHARD_ROWS)), [])):
        name = f"part-{number:05}-{part:06}.parquet"
        notes[name] = _write_shard(pa.Table.from_pylist(rows, SHARD_SCHEMA), folder / name)
    (folder / "pieces" / f"files-{number:05}").write_json_lines(map(asdict, set_aside))
    return notes


def _write_shard(table: pa.Table, file: Location) -> Note:
    file.write_table(table)
    rows = table.select(["id", "split", "language", "justification", "origin"]).to_pylist()
    return Note(
        np.array([_hash(row["id"]) for row in rows], np.uint64),
        np.array(list(map(is_reviewed, rows)), bool),
        Counter(row["split"] for row in rows),
        Counter(row["language"] for row in rows),
        sum(len(row["justification"].split()) for row in rows if row["split"] == "train"),
    )


def _hash(identifier: str) -> int:
    return int.from_bytes(blake2b(identifier.encode(), digest_size=8).digest())


def _find_repeats(notes: dict[str, Note]) -> list[tuple[str, set[int]]]:
    """For each shard that has any, the places of rows whose id belongs to an editor's row or an earlier one."""
    if not notes:
        return []
    hashes = np.concatenate([note.id_hashes for note in notes.values()])
    order = np.argsort(~np.concatenate([note.reviewed for note in notes.values()]), kind="stable")
    repeated = np.ones(len(hashes), bool)
    repeated[order[np.unique(hashes[order], return_index=True)[1]]] = False
    by_shard = np.split(repeated, np.cumsum([len(note.id_hashes) for note in notes.values()])[:-1])
    return [(name, set(np.flatnonzero(own).tolist())) for name, own in zip(notes, by_shard, strict=True) if own.any()]


def _drop_repeats(folder: Location, task: tuple[str, set[int]]) -> Note:
    name, places = task
    # Places refer to the shard as it was first written, which a retried task must still find.
    original = folder / "originals" / name
    if not original.exists():
        (folder / name).copy_to(original)
    table = original.read_table()
    repeated = pa.array([place in places for place in range(len(table))])
    rows = table.filter(repeated).select(["file", "row", "id"]).to_pylist()
    (folder / "pieces" / name).write_json_lines(asdict(SetAside(reason=REPEATED_ID, **row)) for row in rows)
    return _write_shard(table.filter(pc.invert(repeated)), folder / name)


def _gather_set_aside(folder: Location) -> tuple[Counter[str], str]:
    """Joins the workers' lists into one file. Returns the count of each reason, and the first fault."""
    reasons: Counter[str] = Counter()
    examples: list[str] = []

    def rows() -> Iterator[dict[str, Any]]:
        for piece in (folder / "pieces").children():
            for row in map(json.loads, piece.read_bytes().splitlines()):
                reasons[row["reason"]] += 1
                if not examples and row["reason"] != NOT_SAMPLED:
                    examples.append(str(SetAside(**row)))
                yield row

    (folder / SET_ASIDE).write_json_lines(rows())
    (folder / "pieces").delete()
    (folder / "originals").delete()
    return reasons, "".join(examples)
