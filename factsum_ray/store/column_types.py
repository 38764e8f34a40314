"""Users' values as JSON holds them, and back into the Arrow types that they came with."""

import base64
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

Types = dict[str, pa.DataType]
_MOST_NESTING, _LONGEST_TYPE = 30, 2000  # past these, an inferred type gives way to JSON text
_BASE64 = "base64:"  # opens the text of bytes that are not UTF-8


class TypedRow(dict[str, Any]):
    """A row that knows the Arrow types of some of its columns. The others' types are inferred."""

    def __init__(self, values: Any, types: Types) -> None:
        super().__init__(values)
        self.types = types


def types_of(row: Mapping[str, Any]) -> Types:
    return row.types if isinstance(row, TypedRow) else {}


def json_value(value: Any) -> Any:
    """The value in JSON's types: a time in ISO 8601, a duration in seconds, a decimal as text, NaN as None."""
    match value:
        case None | str() | int():
            return value
        case float():
            return None if math.isnan(value) else str(value) if math.isinf(value) else value
        case Mapping():
            return {str(name): json_value(part) for name, part in value.items()}
        case list() | tuple():
            return [json_value(part) for part in value]
        case bytes():
            text = value.decode(errors="replace")
            is_text = text.encode() == value and not text.startswith(_BASE64)
            return text if is_text else _BASE64 + base64.b64encode(value).decode()
        case _ if type(value).__name__ in {"NaTType", "NAType"}:  # pandas is too slow to import for this
            return None
        case _ if type(value).__name__ == "datetime64":  # `tolist` gives nanoseconds as a number
            return json_value(value.astype("datetime64[us]").tolist())
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
    return json_value(value.tolist()) if hasattr(value, "tolist") else str(value)


def json_row(row: Mapping[str, Any]) -> TypedRow:
    """The row in JSON's types, with the Arrow types that restore it."""
    values, types = {}, {name: kind for name, kind in types_of(row).items() if "extension<" not in str(kind)}
    for key, value in row.items():
        name = str(key).encode(errors="replace").decode()  # Arrow refuses half of a surrogate pair
        values[name] = json_value(value)
        if isinstance(value, date | time | timedelta) and values[name] is not None and name not in types:
            types[name] = pa.scalar(value).type
    return TypedRow(values, types)


def common_types(rows: Iterable[Mapping[str, Any]]) -> Types:
    """For each column of these rows of JSON values, in order, a type that holds all its values."""
    untyped: dict[str, list[Any]] = defaultdict(list)
    common: Types = {}
    for row in rows:
        stated = types_of(row)
        for name, value in row.items():
            common.setdefault(name, pa.null())
            if name not in stated:
                untyped[name].append(value)
        common = merge_types(common, stated)
    return merge_types(common, {name: _inferred(values) for name, values in untyped.items()})


def merge_types(first: Types, second: Types) -> Types:
    """The columns of both. A column whose two types have no wider one in common is text."""
    merged = dict(first)
    for name, kind in second.items():
        if merged.setdefault(name, kind) != kind:
            try:
                schemas = [pa.schema([(name, merged[name])]), pa.schema([(name, kind)])]
                merged[name] = _storable(pa.unify_schemas(schemas, promote_options="permissive").types[0])
            except pa.ArrowException:
                merged[name] = pa.string()
    return merged


def _inferred(values: list[Any]) -> pa.DataType:
    try:
        return _storable(pa.array(values).type)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.string()


def _storable(kind: pa.DataType) -> pa.DataType:
    """The type, or text if Parquet cannot hold it well: an empty object, deep nesting, or ever new keys."""
    text = str(kind)
    return pa.string() if "struct<>" in text or text.count("<") > _MOST_NESTING or len(text) > _LONGEST_TYPE else kind


def to_table(rows: Sequence[Mapping[str, Any]], types: Types) -> pa.Table:
    """Rows of JSON values as a table of these types. An absent value is null."""
    return pa.table(
        {name: pa.array([typed_value(row.get(name), kind) for row in rows], kind) for name, kind in types.items()}
    )


def typed_value(value: Any, kind: pa.DataType) -> Any:
    """The Python value that `json_value` was given, for a column of this type."""
    if value is None:
        return None
    match kind:
        case pa.DictionaryType():
            return typed_value(value, kind.value_type)
        case pa.StructType():
            return {field.name: typed_value(value.get(field.name), field.type) for field in kind}
        case pa.MapType():
            return [(typed_value(key, kind.key_type), typed_value(item, kind.item_type)) for key, item in value]
        case _ if pa.types.is_nested(kind):
            return [typed_value(part, kind.value_type) for part in value]
        case pa.TimestampType():
            return pa.scalar(value).cast(kind).as_py()
        case pa.DurationType():
            return timedelta(seconds=value)
        case _ if pa.types.is_temporal(kind):
            return (date if pa.types.is_date(kind) else time).fromisoformat(value)
        case _ if pa.types.is_decimal(kind):
            return Decimal(value)
        case _ if pa.types.is_floating(kind):
            return float(value)
        case _ if "string" in str(kind) or "binary" in str(kind):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if "binary" in str(kind) and text.startswith(_BASE64):
                return base64.b64decode(text.removeprefix(_BASE64))
            return text.encode(errors="replace")
    return value
