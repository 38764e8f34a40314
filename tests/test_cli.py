import json
import subprocess
import sys
from importlib import metadata

import pytest

import factsum_ray
from factsum_ray import FactsumError, cli


def imported_by(*arguments):
    code = "import sys, atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    code += "from factsum_ray.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return set(result.stderr.split())


def test_light_commands_import_nothing_heavy(tmp_path):
    file = tmp_path / "one.jsonl"
    file.write_text(json.dumps({"report": "It rained.", "justification": "It rained.", "summary": "It did."}))
    assert not imported_by("--help") & {"torch", "ray", "pyarrow", "pydantic"}
    assert not (imported_by("read", file) | imported_by("score", file)) & {"torch", "ray"}


def test_read_names_each_row_that_it_sets_aside(factsum, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("id;Statement;Text\n007;Žluťoučký kůň;It is so.\n007;Again;It is so.\n8;;More.\n", encoding="utf-8")
    result = factsum("read", file, env={"LC_ALL": "C"})
    assert [(row["id"], row["claim"]) for row in map(json.loads, result.stdout.splitlines())] == [
        ("007", "Žluťoučký kůň"),
        ("8", ""),
    ]
    assert result.stderr == f"set aside: {file}, row 3 (id 007): repeated id\n"


def test_a_failed_command_leaves_an_earlier_output_alone(factsum, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"report": "Fine."}\n{\n{\n')
    (tmp_path / "out.jsonl").write_text("earlier")
    result = factsum("read", tmp_path / "bad.jsonl", "-o", tmp_path / "out.jsonl", check=False)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "factsum: 2 of 3 rows cannot be used")
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


def test_extract_takes_its_threshold_from_the_input(sample):
    rows = factsum_ray.extract(sample, "extract.vectors=tfidf", "extract.percent=20")
    sentences = [sentence for row in rows for sentence in row["sentences"]]
    dropped = [sentence["lof"] for sentence in sentences if not sentence["kept"]]
    assert len(dropped) / len(sentences) == pytest.approx(0.2, abs=0.01)
    assert min(dropped) >= max(sentence["lof"] for sentence in sentences if sentence["kept"])


def test_each_language_gets_its_own_embedder_and_the_order_stays():
    czech = "Vláda podle něj zvýšila důchody. Ve skutečnosti se ale jejich výše v minulém roce nezměnila."
    english = "The mayor said that the bridge is open. It has been closed since May."
    rows = factsum_ray.extract(
        [{"id": str(place), "report": text} for place, text in enumerate([czech, english, czech])]
    )
    assert [(row["id"], row["language"], len(row["sentences"])) for row in rows] == [
        ("0", "cs", 2),
        ("1", "en", 2),
        ("2", "cs", 2),
    ]


def test_drafts_need_no_run_and_can_be_scored_and_reviewed(factsum, sample, tmp_path):
    factsum("summarize", sample / "fictional-test.jsonl", "-o", tmp_path / "drafts.jsonl")
    rows = list(map(json.loads, (tmp_path / "drafts.jsonl").read_text().splitlines()))
    assert {row["method"] for row in rows} == {"extractive"}
    for row in rows:
        assert row["summary"].endswith(row["reasons"]) and row["support"] == 1
        for entry in row["evidence"][1:]:  # after the claim line; a name may stand in for a pronoun
            source = " ".join(row["sentences"][place]["text"] for place in entry["sentences"])
            assert entry["text"].split()[-1].strip('."') in source
    scores = json.loads(factsum("score", tmp_path / "drafts.jsonl").stdout)
    assert scores == factsum_ray.score(rows)
    assert scores == factsum_ray.score(rows, "rouge-reasons") and factsum_ray.score(rows, "rouge")["rouge1"]["f"] > 40
    factsum("summarize", sample / "fictional-new.jsonl", "-o", tmp_path / "drafts.html")
    assert "fictional-066" in (tmp_path / "drafts.html").read_text()


def test_score_follows_the_language_and_skips_unlabelled_rows():
    czech = {"summary": "Příliš žluťoučký kůň", "justification": "Žluťoučký kůň se ale už pase", "language": "cs"}
    scores = factsum_ray.score([czech, {"summary": "Nic.", "justification": ""}])
    assert scores["rouge1"] == pytest.approx({"p": 200 / 3, "r": 100 / 3, "f": 400 / 9})
    with pytest.raises(FactsumError, match="no summary column; its columns are justification"):
        factsum_ray.score({"justification": "x"})


def test_a_folder_without_a_run_says_so(sample, tmp_path):
    with pytest.raises(FactsumError, match="no finished run here"):
        factsum_ray.summarize(sample, run=tmp_path)


def test_version_and_verbose(factsum, tmp_path):
    assert factsum("--version").stdout == f"factsum {metadata.version('factsum-ray')}\n"
    for arguments in (["--verbose", "read", tmp_path / "no.csv"], ["read", tmp_path / "no.csv", "--verbose"]):
        said = factsum(*arguments, check=False).stderr
        assert "in find_inputs" in said and said.endswith("no such file or folder\n")


@pytest.mark.parametrize("command", ["run", "compare", "read x", "extract x", "summarize x", "score x", "export x y"])
def test_an_unknown_ending_is_refused_before_any_work(command, tmp_path):
    with pytest.raises(SystemExit, match=r"does not write \.pptx"):
        cli.main([*command.split(), "-o", str(tmp_path / "slides.pptx")])
