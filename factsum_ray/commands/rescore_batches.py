"""A batch of a night's records, from the corpus's files to their summaries."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import pyarrow as pa

from factsum_ray.corpus.reading import to_record
from factsum_ray.corpus.record import ROW_SCHEMA, SetAside
from factsum_ray.evaluate.results import result_rows
from factsum_ray.sources.collection import digest
from factsum_ray.stages.base import Chain, Job
from factsum_ray.stages.order import stages_for_new_reports
from factsum_ray.store.location import Location

Batch = dict[Location, dict[str, str]]  # for each file of the corpus, the wanted ids and their keys

NIGHT_FIELDS = ("key", "report_tokens", "run", "held_out", "similar")


@dataclass(frozen=True)
class Done:
    digests: dict[str, str]  # by key; of the text as it was read, since it may have just been edited
    rows: list[dict[str, Any]]  # as `factsum summarize` prints them, with `key` and `report_tokens`
    set_aside: list[dict[str, Any]]


def load_stages(job: Job) -> Callable[[pa.Table], pa.Table]:
    chain = Chain(stages_for_new_reports(job))
    chain.setup()
    return chain.apply


def batch_summariser(job: Job) -> Callable[[Batch], Done]:
    stages = cache(lambda: load_stages(job))  # only once a record needs them

    def summarise(batch: Batch) -> Done:
        done, keys, records = Done({}, [], []), [], []
        for part, wanted in batch.items():
            for number, row in enumerate(part.read_json_lines(), 1):
                if key := wanted.get(row["id"]):
                    done.digests[key] = digest(row)
                    record = to_record(row, job.recipe.data, part.uri, number, keep_columns=True)
                    if isinstance(record, SetAside):
                        done.set_aside.append(asdict(record))
                    else:
                        keys.append(key)
                        records.append(record)
        if records:
            table = stages()(pa.Table.from_pylist(records, ROW_SCHEMA))
            rows = result_rows(table, NIGHT_FIELDS)
            for key, tokens, row in zip(keys, table["tokens_before"].to_pylist(), rows, strict=True):
                done.rows.append({**row, "key": key, "report_tokens": tokens})
        return done

    return summarise
