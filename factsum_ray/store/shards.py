"""A step's rows, kept as Parquet shards. Every step keeps the shard names that reading gave."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.store.location import Location


@dataclass(frozen=True)
class Shards:
    folder: Location
    rows: Mapping[str, Mapping[str, int]]  # by shard, then by split
    splits: Sequence[str] | None = None  # None takes every split

    def at(self, folder: Location) -> "Shards":
        return replace(self, folder=folder)

    def only(self, *splits: str) -> "Shards":
        return replace(self, splits=splits)

    def counts(self) -> dict[str, int]:
        """The number of rows in each shard that has any."""
        counts = {
            name: sum(count for split, count in rows.items() if self.splits is None or split in self.splits)
            for name, rows in self.rows.items()
        }
        return {name: count for name, count in counts.items() if count}

    @property
    def total(self) -> int:
        return sum(self.counts().values())

    def part(self, names: Sequence[str]) -> "Shards":
        return replace(self, rows={name: self.rows[name] for name in names})

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        for name in self.counts():
            table = (self.folder / name).read_table(columns and list({*columns, "split"}))
            if self.splits is not None:
                table = table.filter(pc.is_in(table["split"], pa.array(self.splits, pa.string())))
            yield table.select(columns) if columns else table

    def written(self) -> set[str]:
        """The names of the shards that are whole. A machine that loses power can leave a file short."""
        names = self.counts()
        files = [file for file in self.folder.children() if file.name in names]
        with ThreadPoolExecutor(16) as threads:
            return {file.name for file in compress(files, threads.map(Location.is_whole_table, files))}
