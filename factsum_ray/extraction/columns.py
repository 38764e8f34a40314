"""Arrow columns that hold a list a row, to and from NumPy without a Python object for each value."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def list_column(rows: Sequence[np.ndarray], dtype: type[np.generic]) -> pa.ListArray:
    offsets = np.cumsum([0, *(row.size for row in rows)], dtype=np.int32)
    values = np.concatenate([np.empty(0), *rows], axis=None, dtype=dtype, casting="unsafe")
    return pa.ListArray.from_arrays(offsets, values)


def list_rows(column: pa.ChunkedArray) -> list[np.ndarray]:
    lists = column.combine_chunks()
    values = lists.flatten().to_numpy(zero_copy_only=False)
    return np.split(values, np.cumsum(lists.value_lengths().to_numpy()))[:-1]


def with_column(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    """The table with this column last, in place of any that had its name."""
    return table.select([other for other in table.column_names if other != name]).append_column(name, column)
