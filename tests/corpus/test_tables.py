"""Tables as a verb's source, and as its output."""

import csv
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import factsum_ray
from factsum_ray.commands.read import read_source
from factsum_ray.config import DataSettings
from factsum_ray.corpus.record import RECORD_SCHEMA
from factsum_ray.corpus.sharding import SET_ASIDE, input_files, read_corpus
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.results import result_rows, result_table
from factsum_ray.output import check_output, write_rows
from factsum_ray.store import table_files
from factsum_ray.store.location import Location

COLUMNS = {"id": ["007", "8", "9"], "Text": ["It rose.", "It fell.", "Daně klesly."], "Views": [5, None, 7]}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


def read(source, *words):
    return list(read_source(source, words))


def fields(rows):
    return [{name: row[name] for name in RECORD_SCHEMA.names} for row in rows]


def in_order(prepare, items):
    return ((item, prepare()(item)) for item in items)


def summarised(table):
    """The table as the stages leave it."""
    added = {"sentences": ["It rose."], "lof": [1.0], "kept": [True], "score": [0.5], "summary": "Ours."}
    return pa.Table.from_pylist([row | added for row in table.to_pylist()])


class Stream:
    """Answers as a Ray Dataset does, but only once."""

    def __init__(self):
        self.batches = iter(pa.table(COLUMNS).to_batches(2))

    def iter_batches(self, *, batch_size, batch_format):
        assert batch_format == "pyarrow"
        return self.batches


TABLES = {
    "columns": lambda: COLUMNS,
    "arrays": lambda: {name: np.array(column, object) for name, column in COLUMNS.items()},
    "series": lambda: dict(pd.DataFrame(COLUMNS, index=[4, 2, 9]).items()),
    "to_dict": lambda: pd.DataFrame(COLUMNS).to_dict(),
    "frame": lambda: pd.DataFrame(COLUMNS, index=[4, 2, 9]),
    "index": lambda: pd.DataFrame(COLUMNS).convert_dtypes().set_index("id"),
    "frames": lambda: [pd.DataFrame(COLUMNS)[:1], pd.DataFrame(COLUMNS)[1:]],
    "arrow": lambda: pa.table(COLUMNS),
    "batch": lambda: pa.record_batch(COLUMNS),
    "reader": lambda: pa.table(COLUMNS).to_reader(),
    "stream": Stream,
    "records": lambda: RECORDS,
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_table_gives_the_same_rows_in_memory_and_once_saved(kind, tmp_path):
    expected = read(RECORDS)
    assert [(row["id"], row["report"], row["Text"], row["Views"]) for row in expected] == [
        (row["id"], row["Text"], row["Text"], row["Views"]) for row in RECORDS
    ]
    assert read(TABLES[kind]()) == expected
    assert read(list(input_files(TABLES[kind](), Location.of(tmp_path)))) == expected


def test_missing_values_of_pandas_are_empty():
    frame = pd.DataFrame({"id": [1, "b"], "report": "It rose.", "claim": [np.nan, pd.NA], "date": pd.NaT})
    frame["Mixed"], frame["Month"] = [pd.NA, pd.NaT], pd.PeriodIndex(["2024-05", None], freq="M")
    assert [row["Month"] for row in read(frame)] == ["2024-05", None]
    assert [(row["id"], row["claim"], row["date"], row["Mixed"]) for row in read(frame)] == [
        ("1", "", "", None),
        ("b", "", "", None),
    ]


def test_a_mapping_is_one_record_or_columns_or_is_refused():
    paragraphs = ["It rose.", "It fell."]
    for record in ({"id": "1", "report": paragraphs}, [{"report": paragraphs}], {"report": paragraphs, "tags": []}):
        assert [row["report"] for row in read(record)] == ["It rose.\nIt fell."]
    for columns in ({"id": [1, 2], "report": paragraphs}, {"report": np.array(paragraphs)}, {"text": paragraphs}):
        assert [row["report"] for row in read(columns)] == paragraphs
    with pytest.raises(FactsumError, match="id has 3, report has 2"):
        read({"id": [1, 2, 3], "report": paragraphs})
    with pytest.raises(FactsumError, match="the given rows: no report column; its columns are story"):
        read(pd.DataFrame({"Story": paragraphs}))


def test_hugging_face_datasets_keep_their_splits_and_labels(tmp_path):
    import datasets

    def part(key):
        rows = {"id": [key], "text": ["It rose."], "justification": ["It did."], "label": [1]}
        return datasets.Dataset.from_dict(rows).cast_column("label", datasets.ClassLabel(names=["True", "False"]))

    splits = datasets.DatasetDict({"test": part("a"), "train": part("b"), "valid": part("c")})
    splits.save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"id": "cached"})
    saved = list(input_files(splits, Location.of(tmp_path / "out")))
    for source in (splits, tmp_path / "saved", saved):
        assert [(row["id"], row["split"], row["verdict"]) for row in read(source)] == [
            ("a", "test", "False"),
            ("b", "train", "False"),
            ("c", "validation", "False"),
        ]
    assert read(splits["test"].to_iterable_dataset()) == read(splits["test"].with_format("numpy"))


def test_a_saved_dataset_is_read_from_s3_and_written_there(tmp_path, bucket):
    import datasets

    datasets.DatasetDict({"test": datasets.Dataset.from_dict(COLUMNS)}).save_to_disk(tmp_path)
    Location.of(tmp_path).copy_to(Location.of(f"{bucket}/tables/saved"))
    write_rows(read(f"{bucket}/tables/saved"), f"{bucket}/tables/out.xlsx")
    assert read(f"{bucket}/tables/out.xlsx") == [row | {"split_input": "test"} for row in read(RECORDS)]


def test_a_feather_file_is_read(tmp_path):
    pyarrow.feather.write_feather(pa.table(COLUMNS), tmp_path / "a.arrow")
    assert read(tmp_path / "a.arrow") == read(RECORDS)


def test_a_saved_table_is_named_by_its_content(tmp_path):
    out, spill = Location.of(tmp_path / "out"), Location.of(tmp_path / "spill")
    assert input_files(COLUMNS, out, spill) and not out.exists()
    files = input_files(COLUMNS, out)
    assert files == input_files(COLUMNS, out) != input_files(COLUMNS | {"Views": [5, None, 8]}, out)
    read_corpus(in_order, input_files(COLUMNS | {"id": [1, 2, 2]}, out), DataSettings(), out / "read")
    assert [(row["file"], row["row"]) for row in (out / "read" / SET_ASIDE).read_json_lines()] == [
        ("the given rows", 3)
    ]


def test_a_column_with_one_of_our_names_is_kept_beside_ours(tmp_path):
    row = {"report": "It rose.", "summary": "A.", "summary_input": "B.", "claim": "C.", "Quote": "D.", "split": "spare"}
    [record] = read(row, "data.columns.claim=Quote")
    kept = {"summary": "A.", "summary_input": "B.", "claim_input": "C.", "Quote": "D.", "split_input": "spare"}
    assert record == fields([record])[0] | kept
    out = Location.of(tmp_path)
    [name] = read_corpus(in_order, input_files(row | {"row": "E."}, out), DataSettings(), out / "read")["shards"]
    shard = summarised((out / "read" / name).read_table())
    [result] = result_table(shard).to_pylist()
    assert [result[name] for name in ("summary", "summary_input", "summary_input_2", "row_input")] == [
        "Ours.",
        "B.",
        "A.",
        "E.",
    ]
    [earlier] = result_rows(shard.drop_columns("columns"))
    assert list(earlier) == [*RECORD_SCHEMA.names, "summary", "sentences"]


def test_all_shards_give_one_schema(tmp_path):
    folder = Location.of(tmp_path)
    rows = [{"id": n, "text": "It rose. " * 30, "note": None, "n": n, "mixed": n} for n in range(200)]
    rows.append({"id": "last", "text": "It fell.", "late": [{"a": 1}], "note": "x", "n": 0.5, "mixed": "five"})
    (folder / "a.jsonl").write_json_lines(rows)
    names = read_corpus(in_order, input_files(folder / "a.jsonl", folder / "out"), DataSettings(), folder / "out")[
        "shards"
    ]
    first, last = (result_table(summarised((folder / "out" / name).read_table())) for name in names)
    assert first.schema == last.schema
    assert first.select(["text", "n", "mixed", "late"]).to_pylist()[1] == {
        "text": rows[1]["text"],
        "n": 1.0,
        "mixed": "1",
        "late": None,
    }
    assert last["late"].to_pylist()[-1] == [{"a": 1}]


def test_odd_json_columns_become_text_in_parquet(tmp_path):
    odd = {"empty": {}, "huge": 10**30, "deep": json.loads("[" * 80 + "]" * 80), "half\ud800": "\ud800"}
    rows = [{"id": n, "report": "It rose.", "counts": {f"word {n}": 1}, **odd} for n in range(200)]
    write_rows(read(rows), tmp_path / "a.parquet")
    row = pq.read_table(tmp_path / "a.parquet").to_pylist()[0]
    assert [json.loads(row[name]) for name in ("counts", "empty", "huge", "deep")] == [
        {"word 0": 1},
        *[*odd.values()][:3],
    ]
    assert row["half?"] == "?"


def test_parquet_keeps_the_types_of_columns(tmp_path):
    columns = {
        "small": pa.array([1, None], pa.int8()),
        "big": pa.array([2**63 + 1, 0], pa.uint64()),
        "share": pa.array([0.1, float("inf")], pa.float32()),
        "empty": pa.array([None, None], pa.int32()),
        "seen": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "Europe/Prague")),
        "day": [date(2024, 2, 29), None],
        "hour": [time(9, 30), None],
        "took": [timedelta(seconds=1.5), None],
        "price": [Decimal("1.10"), None],
        "bytes": [b"\xff\x00", b"base64:"],
        "desk": pa.array(["a", "b"]).dictionary_encode(),
        "nested": [{"tags": ["x"], "at": [datetime(2020, 1, 1, tzinfo=UTC)]}, None],
        "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int16())),
    }
    pq.write_table(pa.table({"report": ["It rose.", "It fell."], **columns}), tmp_path / "in.parquet")
    rows = read(tmp_path / "in.parquet")
    assert json.loads(json.dumps(rows, allow_nan=False))[0]["day"] == "2024-02-29"
    write_rows(rows, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet", columns=[*columns]) == pq.read_table(
        tmp_path / "in.parquet", columns=[*columns]
    )
    write_rows(rows, tmp_path / "out.xlsx")
    assert [(row["day"], row["big"]) for row in read(tmp_path / "out.xlsx")] == [
        ("2024-02-29", str(2**63 + 1)),
        (None, 0),
    ]


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_output_reads_back_the_same(tmp_path, ending):
    long = "Příliš žluťoučký kůň_x0041_ 😀 úpěl,  " * 2500
    rows = read(
        [
            {"ID": "007", "Claim": "=1+1", "Report": long, "Summary": "@x\x01\r\n", "=name": "'-a", "flags": "#N/A"},
            {"ID": "12345678901234567890", "Claim": "-5", "Report": "- It rose.\n+ It fell.", "Summary": " 1"},
        ]
    )
    write_rows(rows, tmp_path / f"a{ending}")
    again = read(tmp_path / f"a{ending}")
    assert again[0] == rows[0]
    assert {name: again[1][name] for name in rows[1]} == rows[1]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.text("'=-+@ \t\r\n\",;_x01\x01ř😀", min_size=1), min_size=1, max_size=8),
    st.sampled_from([".csv", ".xlsx"]),
)
def test_any_text_survives_a_spreadsheet(tmp_path_factory, texts, ending):
    file = tmp_path_factory.mktemp("texts") / f"a{ending}"
    write_rows(read([{"id": n, "report": "It rose.", "note": text} for n, text in enumerate(texts)]), file)
    assert [row["note"] for row in read(file)] == texts


def test_text_never_becomes_a_formula(tmp_path, monkeypatch):
    rows = [{"=a": "=1+1", "n": -1.5, "flags": [{"kind": "ř"}, {"kind": "b"}]}, {"=a": " @x", "late": "007"}]
    write_rows(rows, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=a", "n", "flags", "late"],
            ["'=1+1", "-1.5", '[{"kind": "ř"},\n{"kind": "b"}]', ""],
            ["' @x", "", "", "007"],
        ]
    monkeypatch.setattr(table_files, "SHEET_ROWS", 1)
    write_rows(rows, tmp_path / "a.xlsx")
    first, second = openpyxl.load_workbook(tmp_path / "a.xlsx").worksheets
    cells = [first["A1"], first["A2"], first["B2"], second["D2"]]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=a", "s"), ("=1+1", "s"), (-1.5, "n"), ("007", "s")]


def test_an_unknown_ending_is_refused():
    for name in (None, "/dev/stdout", "a.b/out", "a.JSON", "a.txt", "a.xlsx", "a.html"):
        check_output(name, also=[".html"])
    for name in ("a.pptx", "a.jsonl.gz", "a.html", "a.tsv"):
        with pytest.raises(FactsumError, match="does not write"):
            check_output(name)


def test_a_table_is_scored():
    frame = pd.DataFrame({"Summary": ["It rose.", "It fell."], "justification": ["It rose.", None]})
    assert factsum_ray.score(frame)["rouge1"]["f"] == 100
