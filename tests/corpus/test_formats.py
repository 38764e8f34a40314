"""Files as people save them: each gives the clean file's records, or names what it leaves out."""

import csv
import gzip
import io
import json
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import DataSettings
from factsum_ray.corpus import delimited, formats, workbooks
from factsum_ray.corpus.cleaning import clean_text
from factsum_ray.corpus.columns import HEADER_NAMES
from factsum_ray.corpus.dates import normalise_date
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.record import BROKEN_ROW, NO_REPORT, REPEATED_ID, TOO_LONG, UNKNOWN_SHEET, SetAside
from factsum_ray.errors import FactsumError

CLEAN = [("007", "It rose."), ("8", "It fell.")]
OBJECTS = [{"id": key, "text": text} for key, text in CLEAN]


@pytest.fixture
def read(tmp_path):
    """Each record's id and report, and the number and reason of each row that is set aside."""

    def run(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        entries = read_records([str(tmp_path / name)], DataSettings())
        return [
            (item.row, item.reason) if isinstance(item, SetAside) else (item["id"], item["report"]) for item in entries
        ]

    return run


def workbook(*sheets, first_id_format="General"):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.worksheets[0]["A2"].number_format = first_id_format
    book.save(buffer)
    return buffer.getvalue()


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


SAME = {
    "stated-separator.csv": "sep=^\nid^text\n007^It rose.\n8^It fell.\n",
    "header-of-two-lines.csv": 'id,text,"Notes\n(ours)",verdict\n007,It rose.,,true\n8,It fell.,,true\n',
    "long-name.csv": f"id,text,{'Why? ' * 20}\n007,It rose.,\n8,It fell.,\n",
    "cells-like-names.csv": "id,text,kind,source,part\n007,It rose.,,,\n8,It fell.,article,link,title\n",
    "quote-in-title.csv": '"Export\nid,text\n007,"It rose."\n8,It fell.\n',
    "notes-above.csv": "Title,May\nDescription,All that we checked.\n\nid,text\n007,It rose.\n8,It fell.\n",
    "joined.csv": "\ufeffid,text\n007,It rose.\n\ufeffText,ID\nIt fell.,8\n",
    "unnamed-columns.csv": "id,text,,\n007,It rose.,a note,\n8,It fell.\n",
    "guarded-ids.csv": 'id,text\n="007",It rose.\n\'8,It fell.\n',
    "table.txt": "id\ttext\r\n007\tIt rose.\r\n8\tIt fell.\r\n".encode("utf-16"),
    "padded-number.xlsx": workbook([["id", "text"], [7, "It rose."], [8, "It fell."]], first_id_format="000"),
    "sheets.xlsx": workbook([["id", "text"], CLEAN[0]], [["A note."]], [["Text", "ID"], CLEAN[1][::-1]]),
    "commas.jsonl": "".join(f"{json.dumps(row)},\n" for row in OBJECTS),
    "jq.json": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "pages.jsonl": "\n".join(json.dumps([row]) for row in OBJECTS),
    "pandas.json": json.dumps({"id": {"0": "007", "1": "8"}, "text": {"0": "It rose.", "1": "It fell."}}),
    "columns.json": json.dumps({"id": ["007", "8"], "text": ["It rose.", "It fell."]}),
    "under-content.json": json.dumps({"content": OBJECTS, "page": 1}),
    "titled.json": json.dumps({"report": "May export", "data": OBJECTS}),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_records_as_a_clean_file(read, name):
    assert read(name, SAME[name]) == CLEAN


OTHER = {
    "two-stray-quotes.csv": (
        'id,text\n1,"Open\n2,Fine.\n3,It is 5"\n',
        [(2, BROKEN_ROW), ("2", "Fine."), ("3", 'It is 5"')],
    ),
    "two-stray-quotes.tsv": ('id\ttext\tlabel\na\t"Open\tx\nb\tShut."\tx\n', [("a", '"Open'), ("b", 'Shut."')]),
    "paragraphs-like-rows.csv": ('id,text\n1,"It cost\n5,000 crowns."\n', [("1", "It cost\n5,000 crowns.")]),
    "list-in-a-cell.tsv": ('id\ttext\n1\t"Two:\n-\tone"\n', [("1", "Two:\n- one")]),
    "stray-quote-then-paragraphs.csv": (
        'id,text\n1,"Open\n2,"One.\nTwo, three."\n',
        [(2, BROKEN_ROW), ("2", "One.\nTwo, three.")],
    ),
    "undoubled-quotes.csv": (
        'id,text\n1,"A "no" then.\nIt rose, he said.\nEnd."\n2,Fine.\n',
        [(2, BROKEN_ROW), (3, BROKEN_ROW), (4, BROKEN_ROW), ("2", "Fine.")],
    ),
    "late-header.csv": ("\n" * 60 + "id,text\n1,Fine.\n", [(61, BROKEN_ROW), (62, BROKEN_ROW)]),
    "bare-comma.csv": ("id,text,\n1,It rose, he said.,\n2,Fine.,\n", [(2, BROKEN_ROW), ("2", "Fine.")]),
    "rounded-id.csv": ("id;text\n1,23457E+17;Fine.\n", [(2, BROKEN_ROW)]),
    "rounded-id.xlsx": (workbook([["id", "text"], [123456789012345678, "Fine."]]), [(2, BROKEN_ROW)]),
    "errors-and-totals.csv": ("id,text,n\n1,#REF!,2\n2,N/A ,1\nTotal,,3\n", [(row, NO_REPORT) for row in (2, 3, 4)]),
    "sheet-without-header.xlsx": (workbook([["id", "text"], CLEAN[0]], [CLEAN[1]]), [CLEAN[0], (1, UNKNOWN_SHEET)]),
    "two-reports.jsonl": ('{"text": "One.", "Text": "Two."}', [(1, BROKEN_ROW)]),
    "record-with-a-list.json": (json.dumps(OBJECTS[0] | {"sentences": [{"text": "It"}]}), CLEAN[:1]),
    "bytes.parquet": (parquet(id=[1, 2], text=["Daně".encode("cp1250"), b"Fine."]), [(1, BROKEN_ROW), ("2", "Fine.")]),
}


@pytest.mark.parametrize("name", OTHER)
def test_every_row_is_read_or_listed(read, name):
    content, expected = OTHER[name]
    assert read(name, content) == expected


REFUSED = {
    "title.xlsx": (workbook([["Report"], ["Key", "Story"], CLEAN[0]]), "its columns are key, story"),
    "one-row.csv": ("1,It rose\n", "no header"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "far-date.parquet": (parquet(text=["Fine."], date=pa.array([2**62], pa.timestamp("us"))), "cannot be read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(FactsumError, match=f"{name}: .*{message}"):
        read(name, content)


@given(
    st.lists(st.lists(st.text('a. ,;"\n\r').map("x{}".format), min_size=3, max_size=3), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_a_well_formed_table_is_read_as_written(rows, separator):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerows([["claim", "report", "verdict"], *rows])
    text.seek(0)
    assert [list(cells.values()) for _, cells in delimited.delimited_rows(text, "a.csv", HEADER_NAMES)] == rows


def test_a_text_file_keeps_its_id_however_its_accents_are_stored(read):
    text = "Datum, řečník\nDaně v Třebíči klesly."
    [(identifier, report)] = read("a.txt", text)
    assert report == text
    assert read("a.txt", unicodedata.normalize("NFD", text)) == [(identifier, text)]


@pytest.mark.parametrize("text", ["43895", "43895.5", "43895,75", "5.března 2020", "5. března 2020"])
def test_dates(text):
    assert normalise_date(text) == "2020-03-05"


@pytest.mark.parametrize(
    ("name", "row"), [("a.csv", '{},"{}"\n'), ("a.csv", "{},{}\n"), ("a.jsonl", '{{"id": {}, "text": "{}"}}\n')]
)
def test_an_endless_line_costs_one_row(read, monkeypatch, name, row):
    for module in (delimited, formats):
        monkeypatch.setattr(module, "MAX_STORED_CHARACTERS", 2_000_000)
    content = ("id,text\n" if name == "a.csv" else "\n") + row.format(1, "word " * 10**6) + row.format(2, "Fine.")
    assert read(name, content) == [(2, TOO_LONG), ("2", "Fine.")]


def test_no_more_of_a_line_is_held_than_the_limit(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_STORED_CHARACTERS", 4)
    assert list(delimited.bounded_lines(io.StringIO("a" * 23 + "\nbbbb\nc"))) == ["aaaaa", "bbbb\n", "c"]


@pytest.mark.parametrize("name", ["a.json.gz", "a.parquet.gz", "a.xlsx"])
def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch, name):
    for module in (formats, workbooks):
        monkeypatch.setattr(module, "MAX_UNPACKED_BYTES", 1000)
    content = SAME["sheets.xlsx"] if name == "a.xlsx" else gzip.compress(json.dumps(OBJECTS * 99).encode())
    with pytest.raises(FactsumError, match="unpacks to over 1,000 bytes"):
        read(name, content)


def test_the_longest_article_of_sumeczech_is_within_the_limits(read):
    report = " ".join(["Vláda daně nezvýší."] * 4428)  # 13,284 words
    assert read("a.csv", f"id,text\n1,{report}\n") == [("1", report)]
    assert read("a.txt", report * 12) == [(1, TOO_LONG)]


def test_a_pile_of_accents_is_cut_short():
    cleaned = clean_text("x" + "\u0301\u0316" * 5000 + "!")
    assert cleaned == "x" + "\u0316" * 50 + "\u0301" * 50 + "!"


def test_an_editors_row_wins_wherever_it_stands(read):
    rows = ["1,Draft.,No.,", "2,Other.,No.,", "1,Edited.,No.,Editor", "1,Later.,No.,editor", "2,Unwritten.,,editor"]
    assert read("a.csv", "\n".join(["id,text,justification,origin", *rows])) == [
        (2, REPEATED_ID),
        ("2", "Other."),
        ("1", "Edited."),
        (5, REPEATED_ID),
        (6, REPEATED_ID),
    ]
    given_rows = [{"id": "1", "text": "Text.", "justification": "No.", "origin": origin} for origin in ("", "editor")]
    first, second = read_records(given_rows, DataSettings())
    assert (first.reason, second["origin"]) == (REPEATED_ID, "editor")
