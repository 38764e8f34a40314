import csv
import gzip
import io
import json
from collections import Counter
from datetime import date
from itertools import islice

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import DataSettings
from factsum_ray.corpus import record as reasons
from factsum_ray.corpus.formats import read_rows
from factsum_ray.corpus.inputs import find_inputs
from factsum_ray.corpus.reading import read_records, to_record
from factsum_ray.corpus.record import SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location

CZECH = "Daně v Třebíči klesly o pět procent; „žádné zvýšení“, uvedl městský úřad.\nŠkoly i nemocnice zůstávají."
ROWS = [
    {"id": "007", "claim": "Daně vzrostly.", "report": CZECH, "justification": "Klesly.", "date": "2020-03-25"},
    {"id": "8", "claim": '"Shut," he said.', "report": "It is open.", "justification": "", "date": "2021-11-02"},
]


def read(path, **settings):
    return list(read_records([str(path)], DataSettings(**settings)))


def convert(row, file="rows", **settings):
    return to_record(row, DataSettings(**settings), file, 1)


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(separator=",", header=tuple(ROWS[0]), title=()):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*title, header, ROWS[0].values(), [], ROWS[1].values()])
    return text.getvalue()


def parquet():
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(ROWS), buffer)
    return buffer.getvalue()


def workbook():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet()
    for row in (["Report"], [], [*ROWS[0]], [*ROWS[0].values()], [8, *[*ROWS[1].values()][1:4], date(2021, 11, 2)]):
        sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


FILES = {
    "a.jsonl": lines(ROWS),
    "a.jsonl.gz": gzip.compress(lines(ROWS).encode()),
    "lines.json": lines(ROWS),
    "array.json": json.dumps(ROWS),
    "array.jsonl": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"count": 2, "data": ROWS}),
    "a.parquet": parquet(),
    "a.parquet.gz": gzip.compress(parquet()),
    "a.xlsx": workbook(),
    "a.CSV": table(),
    "czech.csv": table(";", title=[["Export, květen"], []]).encode("cp1250"),
    "excel.tsv": table("\t").encode("utf-16"),
    "names.csv.gz": gzip.compress(table("|", ["ID", "Statement", "Ruling Comments", "ourRuling", "Date"]).encode()),
    "dates.csv": table().replace("2020-03-25", "25/03/2020").replace("2021-11-02", "02/11/2021").encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_records(tmp_path, name):
    records = read(saved(tmp_path / name, FILES[name]))
    assert [{field: record[field] for field in ROWS[0]} for record in records] == ROWS
    assert [record["language"] for record in records] == ["cs", "en"]


def test_the_encoding_is_found_past_a_long_ascii_start(tmp_path):
    content = "report\n" + "".join(f"{'word ' * 200}{n}\n" for n in range(300)) + f'"{CZECH}"\n'
    assert read(saved(tmp_path / "a.csv", content.encode("cp1250")))[-1]["report"] == CZECH


def test_a_broken_letter_costs_one_row(tmp_path):
    line = json.dumps({"report": CZECH}, ensure_ascii=False).encode()
    good, bad = read(saved(tmp_path / "a.jsonl", line + b'\n{"report": "Dan\xc4"}'))
    assert (good["report"], bad.row, bad.reason) == (CZECH, 2, reasons.BROKEN_ROW)


def test_bad_rows_are_listed_with_their_place(tmp_path):
    rows = [{"id": 1, "report": "Fine."}, {"id": 1, "report": "Again."}, {"report": "<p> </p>"}, {"id": 2}, [1]]
    rows += [{"report": {"a": 1}}, {"report": "a" * 1_000_001}, {"report": "Go on. " * 5001}]
    rows += [{"report": "Guten Tag.", "language": "de"}]
    first, *aside = read(saved(tmp_path / "a.jsonl", lines(rows) + '\n{"report": "cut\n' + "[" * 10**5))
    assert first["id"] == "1"
    assert [(row.row, row.reason) for row in aside] == [
        (2, reasons.REPEATED_ID),
        (3, reasons.NO_REPORT),
        (4, reasons.NO_REPORT),
        (5, reasons.BROKEN_ROW),
        (6, reasons.BROKEN_ROW),
        (7, reasons.TOO_LONG),
        (8, reasons.TOO_MANY_SENTENCES),
        (9, reasons.OTHER_LANGUAGE),
        (11, reasons.BROKEN_ROW),
        (12, reasons.BROKEN_ROW),
    ]


def test_a_stray_quotation_mark_costs_one_row(tmp_path):
    rows = read(saved(tmp_path / "a.csv", 'id,report\n1,"Open\n2,Fine.\n3,"Also, fine."\n4,Too,wide\n'))
    assert [row.row if isinstance(row, SetAside) else row["report"] for row in rows] == [2, "Fine.", "Also, fine.", 5]
    assert read(saved(tmp_path / "a.tsv", 'id\treport\n1\t"No," he said.\n'))[0]["report"] == '"No," he said.'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Key,Story\n1,Open\n", "no report column; its columns are key, story"),
        ("a.csv", "report,Report\na,b\n", "two columns"),
        ("a.csv", "", "no rows"),
        ("a.json", '[{"report": "a"},', "not JSON"),
        ("a.jsonl.gz", FILES["a.jsonl.gz"][:-20], "cannot be read"),
        ("a.parquet", "no", "cannot be read"),
        ("a.xlsx", "no", "not a readable workbook"),
        ("a.pdf", "no", "nothing to read"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, content, message):
    with pytest.raises(FactsumError, match=f"{name}: .*{message}"):
        read(saved(tmp_path / name, content))


def test_columns_can_be_named(tmp_path):
    path = saved(tmp_path / "a.csv", "An; export; of; May\nText,The Story\nIt shut.,It is open.\n")
    [record] = read(path, columns={"claim": "text", "report": "The Story"})
    assert (record["claim"], record["report"]) == ("It shut.", "It is open.")
    with pytest.raises(FactsumError, match="no column 'Who'"):
        read(path, columns={"speaker": "Who"})
    with pytest.raises(FactsumError, match="no field 'story'"):
        read(path, columns={"story": "text"})


def test_raw_rows_are_not_cleaned(tmp_path):
    path = saved(tmp_path / "a.csv", "Summary,Justification\n<unk>,We rate it False.\n")
    assert list(read_rows(Location.of(path))) == [(2, {"summary": "<unk>", "justification": "We rate it False."})]


def test_a_folder_of_text_files(tmp_path):
    for name in ("a/1.txt", "b/1.txt", "README.txt", ".hidden/2.txt", "photo.png"):
        saved(tmp_path / name, f"The text of {name}")
    assert [record["report"] for record in read(tmp_path)] == ["The text of a/1.txt", "The text of b/1.txt"]
    assert list(find_inputs([str(tmp_path), str(tmp_path / "a")]).values()) == [19, 19]
    with pytest.raises(FactsumError, match="no such file"):
        find_inputs([str(tmp_path / "absent")])


@pytest.mark.parametrize(
    ("file", "cells", "split"),
    [
        ("sumeczech-1.0-dev.jsonl", {}, "validation"),
        ("x/oodtest.jsonl.gz", {}, "oodtest"),
        ("test-00000-of-00002.parquet", {}, "test"),
        ("latest.jsonl", {}, "train"),
        ("train.jsonl", {"dataset": "dev"}, "validation"),
        ("test.jsonl", {"origin": "editor", "split": "test"}, "train"),
        ("test.jsonl", {"origin": "editor", "justification": ""}, "unlabelled"),
        ("test.jsonl", {"justification": "We rate it False."}, "unlabelled"),
    ],
)
def test_splits(file, cells, split):
    assert convert({"claim": "It shut.", "report": "Open.", "justification": "No."} | cells, file)["split"] == split


def test_a_claim_keeps_its_split_however_it_is_written():
    def splits(claim):
        return [convert({"claim": claim % n, "report": claim, "justification": "No."})["split"] for n in range(1000)]

    assert splits("Taxes rose %d times") == splits('"TAXES  rose, %d times!"')
    assert Counter(splits("Taxes rose %d times")) == pytest.approx(
        {"train": 800, "validation": 100, "test": 100}, abs=35
    )


def test_news_targets_are_kept_whole():
    row = {"text": "The meter broke.", "headline": "Pants on Fire at the Fair", "abstract": "A meter broke."}
    record = convert(row)
    assert record["justification"] == row["headline"]
    assert convert(record) == record
    assert convert(row, target="abstract")["justification"] == row["abstract"]


def test_another_language_is_set_aside():
    assert convert({"report": CZECH}, language="en").reason == reasons.OTHER_LANGUAGE
    assert convert({"report": "Brno 2020."}, language="cs")["language"] == "cs"


@given(
    st.dictionaries(st.sampled_from([*ROWS[0], "verdict"]), st.text() | st.none() | st.floats() | st.lists(st.text()))
)
def test_any_row_is_set_aside_or_reads_back_the_same(row):
    record = convert({"report": "It is open."} | row)
    assert isinstance(record, SetAside) or convert(record) == record


@pytest.mark.parametrize("name", ["politifact/validation", "demagog/pairs", "demagog/reports", "sumeczech/sample"])
def test_real_corpora_lose_no_row_and_read_back_the_same(shared_data, tmp_path, name):
    records = list(islice(read_records([str(shared_data / f"{name}.jsonl.gz")], DataSettings()), 1200))
    assert {record["language"] for record in records} == {"en" if "politifact" in name else "cs"}
    assert not [record for record in records if "We rate" in record["justification"] or "<p>" in record["report"]]
    assert read(saved(tmp_path / "again.jsonl", lines(records))) == records
