"""A batch of a night's records, from the corpus to their summaries. The same in one process and on a cluster."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import pyarrow as pa

from factsum_ray.config import Recipe
from factsum_ray.corpus.reading import to_record
from factsum_ray.corpus.record import RECORD_SCHEMA, SetAside
from factsum_ray.evaluate.results import result_rows
from factsum_ray.sources.collection import digest
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run

Batch = dict[Location, dict[str, str]]  # by part of the corpus: the key of each id


@dataclass(frozen=True)
class Done:
    digests: dict[str, str]  # by key: of the text that was read, which may be newer than the plan
    rows: list[dict[str, Any]]  # as `factsum summarize` prints them, with `key` and `report_tokens`
    set_aside: list[dict[str, Any]]


def prepare(run: Run, recipe: Recipe) -> Callable[[Batch], Done]:
    from factsum_ray.commands.summarize import load_summarising

    summariser = cache(lambda: load_summarising(run, recipe))

    def work(batch: Batch) -> Done:
        done, keys, records = Done({}, [], []), [], []
        for part, wanted in batch.items():
            for number, row in enumerate(part.read_json_lines(), 1):
                if key := wanted.get(row["id"]):
                    done.digests[key] = digest(row)
                    record = to_record(row, recipe.data, part.uri, number)
                    if isinstance(record, SetAside):
                        done.set_aside.append(asdict(record))
                    else:
                        keys.append(key)
                        records.append(record)
        if records:
            table = summariser()(pa.Table.from_pylist(records, RECORD_SCHEMA))
            for key, tokens, row in zip(keys, table["tokens_before"].to_pylist(), result_rows(table), strict=True):
                done.rows.append(row | {"key": key, "report_tokens": tokens})
        return done

    return work
