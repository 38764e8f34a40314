"""What `factsum_ray.Summarizer` does to a batch of a user's own pipeline."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from factsum_ray.corpus.input_columns import unused_name
from factsum_ray.corpus.reading import read_input
from factsum_ray.corpus.record import RECORD_SCHEMA, SetAside
from factsum_ray.corpus.source import sort_source
from factsum_ray.engine.executor import in_memory
from factsum_ray.evaluate.results import SENTENCE, SUMMARY_FIELDS, result_rows
from factsum_ray.stages.base import Chain
from factsum_ray.writers.selection import SUMMARY_COLUMNS

ADDED = pa.schema(
    [
        *(field for field in SUMMARY_COLUMNS if field.name in SUMMARY_FIELDS),
        ("sentences", pa.list_(SENTENCE)),
        ("set_aside", pa.string()),
    ]
)


def summarize_batch(chain: Chain, batch: Any) -> pa.Table:
    """The batch's rows and columns as they are, with the columns of `ADDED`."""
    if isinstance(batch, Mapping):  # Ray gives lists of equal length as one array of two dimensions
        batch = {name: list(cells) if getattr(cells, "ndim", 1) > 1 else cells for name, cells in batch.items()}
    table = pa.table(batch).replace_schema_metadata()
    results: list[dict[str, Any]] = [{"set_aside": "empty row"} for _ in range(len(table))]
    records = {}
    for entry in read_input(sort_source(table)[1][0], chain.recipe.data) if len(table) else ():
        if isinstance(entry, SetAside):
            results[entry.row - 1] = {"set_aside": ": ".join(filter(None, [entry.reason, entry.detail]))}
        else:
            records[entry[0] - 1] = entry[1]
    if records:
        (summarised,) = in_memory(chain.stages, [pa.Table.from_pylist(list(records.values()), RECORD_SCHEMA)])
        for place, row in zip(records, result_rows(summarised), strict=True):
            results[place] = row
    taken = [*table.column_names, *ADDED.names]
    names = [unused_name(f"{name}_input", taken) if name in ADDED.names else name for name in table.column_names]
    return pa.table([*table.columns, *pa.Table.from_pylist(results, ADDED).columns], [*names, *ADDED.names])
