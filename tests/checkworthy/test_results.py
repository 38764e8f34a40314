import json
import subprocess
import sys

import pandas as pd
import pytest

from factsum_ray import FactsumError, checkworthy
from factsum_ray.cli import main
from factsum_ray.store.location import Location


@pytest.fixture
def file(write, numbered):
    return write("in/debate.txt", numbered)


def test_the_command_puts_the_claims_first_and_loses_nothing(factsum, file, debate):
    result = factsum("checkworthy", "rank", file)
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert result.stderr == ""
    assert [list(row) for row in rows] == [["line", "speaker", "text", "score"]] * len(debate)
    assert {row["line"] for row in rows[:2]} == {4, 6}
    assert sorted((row["line"], row["text"]) for row in rows) == [(at, item[1]) for at, item in enumerate(debate, 1)]
    scores = [row["score"] for row in rows]
    assert scores == sorted(scores, reverse=True) and 0 < scores[-1] < scores[0] < 1


def test_the_verbs_are_light_to_import():
    code = "import sys, factsum_ray.cli; print(*{'numpy', 'torch', 'ray', 'nltk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_scores_depend_on_neither_labels_nor_names_nor_other_files(file, write, debate):
    scores = [row["score"] for row in checkworthy.rank(file)]
    renamed = [{"speaker": who[::-1], "text": text} for who, text, _ in debate]
    assert [row["score"] for row in checkworthy.rank(renamed)] == scores
    write("in/another.txt", "We built 40 schools.")
    assert [row["score"] for row in checkworthy.rank(file.parent) if row["file"] == str(file)] == scores


def test_evaluate_and_train_print_json(file, write, tmp_path, capfd):
    write("in/dull.txt", "1\tA\tGood evening.\t0\n")
    model = str(tmp_path / "model")
    for arguments in (["train", str(file), "--out", model], ["evaluate", str(file.parent), "--model", model]):
        with pytest.raises(SystemExit, match="0"):
            main(["checkworthy", *arguments])
    trained, measured = map(json.loads, capfd.readouterr().out.splitlines())
    assert (trained["sentences"], trained["positives"]) == (8, 2)
    assert [measured[name] for name in ("map", "r_precision", "p@5", "p@10", "p@50")] == [1, 1, 0.4, 0.2, 0.04]
    assert measured["refused"][0]["file"].endswith("dull.txt")


def test_a_submission_is_in_the_order_of_the_lines(file, tmp_path):
    checkworthy.write_ranking(file, output=tmp_path / "run.tsv")
    submitted = [line.split("\t") for line in (tmp_path / "run.tsv").read_text().splitlines()]
    expected = sorted((row["line"], row["score"]) for row in checkworthy.rank(file))
    assert [(int(line), float(score)) for line, score in submitted] == expected


def test_top_claims_have_reasons_and_their_nearest_fact_checks(file, write):
    archive = "Statement,Rating,Date\nSays Quill voted to raise property taxes.,False,2024-05-01\nOwls hunt.,True,\n"
    rows = checkworthy.rank(file, archive=write("archive.csv", archive), top=2, reasons=True)
    jobs, taxes = sorted(rows[:2], key=lambda row: row["line"])
    assert {"gives a number", "gives an amount: “percent”"} <= set(jobs["reasons"])
    assert "describes a change: “raise”" in taxes["reasons"]
    assert jobs["fact_checks"] == []
    assert [(item["verdict"], item["date"]) for item in taxes["fact_checks"]] == [("False", "2024-05-01")]
    assert set(rows[2]) == {"line", "speaker", "text", "score"}


def test_a_folder_gets_a_file_for_each_input_and_can_be_ranked_again(file, write):
    write("in/more/debate.txt", "We built 40 schools.")
    write("in/news.jsonl", '{"id": "../a", "text": "Taxes fell."}\n{"id": "b", "text": "Crime rose."}\n')
    write("in/notes.docx", "PK")
    out = file.parent / "ranked"
    for form in ("jsonl", "checkthat"):
        checkworthy.write_ranking(file.parent, out=out, format=form)
    assert {str(path.relative_to(out)) for path in out.rglob("*") if path.is_file()} == {
        *(f"{name}.jsonl" for name in ("debate.txt", "more/debate.txt", "news.jsonl", "refused")),
        *(f"{name}.tsv" for name in ("debate.txt", "more/debate.txt", "news.jsonl-1", "news.jsonl-2")),
    }
    assert [row["id"] for row in Location.of(out / "news.jsonl.jsonl").read_json_lines()] == ["../a", "b"]
    (refusal,) = Location.of(out / "refused.jsonl").read_json_lines()
    assert refusal["file"].endswith("notes.docx")


def test_a_corpus_may_name_its_own_column(write, capfd):
    with pytest.raises(SystemExit, match="0"):
        main(["checkworthy", "rank", str(write("a.csv", "id,story\n7,Taxes fell.\n")), "data.columns.report=story"])
    assert json.loads(capfd.readouterr().out).items() >= {"id": "7", "text": "Taxes fell."}.items()


def test_tables_go_in_and_out_with_their_columns(file, debate, tmp_path):
    frame = pd.DataFrame(debate, columns=["Speaker", "text", "label"]).assign(score="mine", line=range(1, 9))
    archive = pd.DataFrame({"claim": ["Quill voted to raise property taxes.", None], "verdict": ["False", None]})
    rows = checkworthy.rank(frame, archive=archive, top=2)
    assert [row["score"] for row in rows] == [row["score"] for row in checkworthy.rank(file)]
    assert [(row["Speaker"], row["label"], row["score_input"]) for row in rows] == [
        (row["speaker"], debate[row["line"] - 1][2], "mine") for row in rows
    ]
    assert [found["verdict"] for row in rows[:2] for found in row["fact_checks"]] == ["False"]
    for ending in ("csv", "xlsx", "parquet"):
        checkworthy.write_ranking(frame, output=tmp_path / f"ranked.{ending}")
        assert checkworthy.evaluate(tmp_path / f"ranked.{ending}")["map"] == 1
    assert list(checkworthy.evaluate([frame, frame])["files"]) == ["table 1", "table 2"]
    assert checkworthy.train(frame, out=tmp_path / "model.json", method="N")["positives"] == 2
    with pytest.raises(SystemExit, match="0"):
        main(["checkworthy", "evaluate", str(file), "-o", str(tmp_path / "scores.csv")])
    assert pd.read_csv(tmp_path / "scores.csv")[["file", "map"]].values.tolist() == [["mean", 1], [str(file), 1]]


def test_each_sentence_gets_the_columns_of_its_turn_or_article():
    turns = {"speaker": ["Ada", "Bo"], "utterance": ["We won. We built.", "No."], "time": ["0:05", "0:09"]}
    assert sorted((row["line"], row["time"]) for row in checkworthy.rank(turns)) == [
        (1, "0:05"),
        (2, "0:05"),
        (3, "0:09"),
    ]
    rows = checkworthy.rank({"id": ["a"], "Body": ["Taxes fell. Crime rose."], "url": ["x"], "speaker": ["Ada"]})
    assert [list(row) for row in rows] == [["id", "line", "speaker", "text", "score", "url", "speaker_input"]] * 2


def test_no_result_overwrites_an_input_or_mixes_transcripts(file, write, numbered):
    listed = write("in/refused.jsonl", '{"text": "Taxes fell."}')
    for source, options, message in [
        (file, {"output": file}, "is the input"),
        (file.parent, {"output": file}, "is the input"),
        (file.parent, {"out": file.parent}, "is the input"),
        (listed, {"out": file.parent}, "is the input"),
        (file.parent, {"format": "html"}, "holds one transcript"),
        (file, {"output": file.with_suffix(".pptx")}, "name the file"),
    ]:
        with pytest.raises(FactsumError, match=message):
            checkworthy.write_ranking(source, **options)
    assert file.read_text() == numbered
    assert listed.read_text() == '{"text": "Taxes fell."}'
