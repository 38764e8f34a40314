"""The list of stages and the engine, mostly in this process."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import factsum_ray
from factsum_ray import FactsumError
from factsum_ray.commands.run import begin_run, finish_run
from factsum_ray.config import load_recipe
from factsum_ray.corpus.inputs import find_inputs
from factsum_ray.corpus.reasons import reasons_of
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.executor import Engine
from factsum_ray.engine.steps import Steps
from factsum_ray.stages.base import Job
from factsum_ray.stages.order import stages_of_a_run
from factsum_ray.stages.trial import TryModel
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run
from factsum_ray.store.steps import StepStore
from factsum_ray.writers.base import Writer
from factsum_ray.writers.trained import TrainedWriter

ROOT = Path(__file__).parents[2]
UNTRAINED = ["writer.kind=extractive", "extract.vectors=tfidf", "data.language=en"]


def run_here(recipe, data, out):
    steps = begin_run(recipe, find_inputs([str(data)]), StepStore(Location.of(out), print))
    steps.run(Engine())
    run = finish_run(steps, Cluster())
    run.make_latest()
    return run


@pytest.fixture(scope="module")
def untrained(sample, tmp_path_factory):
    return run_here(load_recipe("demo", [*UNTRAINED, "train.model=/no/model"]), sample, tmp_path_factory.mktemp("run"))


@pytest.fixture
def checkout(tmp_path):
    """A copy of the package to edit, and a function that runs its command."""
    package = shutil.copytree(ROOT / "factsum_ray", tmp_path / "factsum_ray")

    def command(*arguments):
        program = [sys.executable, "-c", "from factsum_ray.cli import main; main()", *map(str, arguments)]
        result = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return package, command


def test_one_process_gives_what_ray_gives(finished, tiny_recipe, messy_data, tmp_path):
    here, on_ray = run_here(load_recipe(str(tiny_recipe)), messy_data, tmp_path), Run.open(finished)
    assert here.manifest["id"] == on_ray.manifest["id"]
    assert here.metrics == on_ray.metrics
    for manifest in (here.manifest, on_ray.manifest):
        assert manifest["training"]["path"]["operations"] == manifest["decoding"]["path"]["operations"] == "plain"


def test_a_writer_that_is_not_trained_needs_no_model_and_no_training(untrained, sample):
    assert not {"tokenizer", "train"} & untrained.manifest["steps"].keys()
    assert untrained.metrics["test"]["trust"]["extractive"] == 100
    assert all(row["summary"] for row in factsum_ray.summarize(sample / "fictional-new.jsonl", run=untrained))
    for run in (untrained, None):
        with pytest.raises(FactsumError, match="needs a run that trained a model"):
            factsum_ray.summarize(sample, "writer.kind=trained", run=run)
    with pytest.raises(FactsumError, match="is one of trained, extractive"):
        factsum_ray.summarize(sample, "writer.kind=poet")


def test_a_dry_run_lists_what_a_run_then_does_and_writes_nothing(untrained, factsum, tiny_recipe, sample, tmp_path):
    out = shutil.copytree(untrained.out.path, tmp_path / "run")
    changed = [*UNTRAINED, "extract.percent=20"]
    plan = {step["step"]: step for step in factsum_ray.dry_run("demo", *changed, out=out)}
    assert plan["threshold"]["reason"] == "extract.percent changed from 13.0 to 20.0"
    steps = run_here(load_recipe("demo", changed), sample, out).manifest["steps"]
    assert {name: step["done"] for name, step in plan.items()} == {name: step["reused"] for name, step in steps.items()}
    assert plan["ranker"]["done"] and not plan["score"]["done"]

    new = ["--data", sample, "--out", tmp_path / "new"]
    listing = factsum("run", tiny_recipe, *new, "--dry-run", env={"RAY_ADDRESS": "not used"}).stdout
    assert re.search(r"^train +48 rows, 14 steps +to do$", listing, re.MULTILINE)
    assert re.search(r"^decode +12 rows +to do$", listing, re.MULTILINE)
    assert not (tmp_path / "new").exists()


def test_editing_a_language_reruns_the_steps_that_read_it(untrained, checkout):
    package, command = checkout
    for code, verdict in (("cs", "0 of 9"), ("en", "9 of 9")):
        with (package / f"corpus/languages/{code}.py").open("a") as file:
            file.write("EDITED = True\n")
        listing = command("run", "demo", *UNTRAINED, "--out", untrained.out, "--dry-run")
        assert f"{verdict} steps to do" in listing
    assert "its input 'languages/en.py' changed" in listing


def test_a_stage_cannot_read_a_column_that_no_earlier_one_adds(tmp_path):
    stages = stages_of_a_run(Job(load_recipe("demo", UNTRAINED), Run.blank()))
    with pytest.raises(TypeError, match=r"'threshold' reads \['lof'\]"):
        Steps([stage for stage in stages if stage.name != "embed"], StepStore(Location.of(tmp_path), print))


def test_the_manuals_stage_and_writer_work(checkout, sample):
    package, command = checkout
    for name, code in re.findall(
        r"```python\n# factsum_ray/(\S+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S
    ):
        (package / name).write_text(code)
    for name, old, new in [
        ("stages/order.py", "STAGES: list", "from factsum_ray.stages.quotations import CountQuotations\nSTAGES: list"),
        ("stages/order.py", "    Select,\n", "    CountQuotations,\n    Select,\n"),
        ("evaluate/results.py", "SUMMARY_FIELDS = (", 'SUMMARY_FIELDS = ("quotations", '),
        ("writers/registry.py", "WRITERS: dict", "from factsum_ray.writers.ending import EndingWriter\nWRITERS: dict"),
        ("writers/registry.py", '    "trained"', '    "ending": EndingWriter,\n    "trained"'),
    ]:
        (package / name).write_text((package / name).read_text().replace(old, new))
    output = command("summarize", sample / "fictional-test.jsonl", "writer.kind=ending")
    rows = list(map(json.loads, output.splitlines()))
    assert [row["quotations"] for row in rows] == [row["report"].count('"') // 2 for row in rows]
    written = [row for row in rows if row["method"] == "model"]
    assert written and all(row["sentences"][-2]["text"] in row["summary"] for row in written[:1])
    assert re.search(
        r"^quotations +12 rows", command("run", "demo", "writer.kind=ending", "--out", "x", "--dry-run"), re.M
    )


@pytest.mark.parametrize(
    ("address", "size", "if_submitted", "on_ray"),
    [("", 9, 0, False), ("", 10, 0, True), ("head:1", 1, 0, True), ("head:1", 9, None, False), ("head:1", 1, 2, False)],
)
def test_ray_takes_only_work_that_pays(monkeypatch, address, size, if_submitted, on_ray):
    monkeypatch.setenv("RAY_ADDRESS", address or "local")
    assert (Engine.for_work(Cluster(), size, 10, if_submitted).cluster is not None) == on_ray


@pytest.mark.parametrize("wins", [True, False])
def test_a_run_ships_its_model_only_if_it_beats_the_draft(
    finished, tiny_recipe, messy_data, tmp_path, monkeypatch, wins
):
    full = {row["id"]: [row["reasons"]] for row in factsum_ray.summarize(messy_data)}

    def candidates(_, reports):
        """Whole drafts, against the run's shortest. A model that is to lose writes none on validation."""
        rows = reports.select(["id", "split"]).to_pylist()
        return [full[row["id"]] if wins or row["split"] != "validation" else [] for row in rows]

    monkeypatch.setattr(TrainedWriter, "candidates", candidates)
    if wins:  # on six rows even this gain is barely beyond chance
        monkeypatch.setattr(TryModel, "splits", ("train", "validation"))
    shutil.copytree(finished / "steps", tmp_path / "steps", ignore=shutil.ignore_patterns("decode-*", "summarize-*"))
    recipe = load_recipe(str(tiny_recipe), ["writer.use=if-better", "draft.sentences=1", "draft.words=5"])
    run = run_here(recipe, messy_data, tmp_path)
    assert (run.manifest["uses_model"], run.manifest["trial"]["rows"]) == (wins, 56 if wins else 6)
    test = run.metrics["test"]
    model, draft = (test["scores"]["rouge-reasons"][system]["rouge1"]["f"] for system in ("model", "extractive"))
    assert model > draft and test["shipped"] == ("model" if wins else "extractive")

    def methods(*settings):
        return {row["method"] for row in factsum_ray.summarize(messy_data / "fictional-test.jsonl", *settings, run=run)}

    assert ("model" in methods()) == wins
    assert "model" in methods("writer.use=always")


def test_a_run_has_no_claim_line_if_its_justifications_have_none(sample, tmp_path):
    rows = factsum_ray.read(sample)
    bare = [row | {"justification": reasons_of(row["justification"], row["claim"], "en")} for row in rows]
    opened = [row | {"justification": f"{row['claim']}\n{row['justification']}"} for row in bare]
    for name, corpus in (("bare", bare), ("opened", opened)):
        Location.of(tmp_path / f"{name}.jsonl").write_json_lines(corpus)
        run = run_here(load_recipe("demo", UNTRAINED), tmp_path / f"{name}.jsonl", tmp_path / name)
        (row,) = factsum_ray.summarize(rows[-1], run=run)
        assert row["summary"].endswith(row["reasons"]) and (row["summary"] == row["reasons"]) == (name == "bare")


@pytest.mark.parametrize("texts", [["One text.", "Another."], [["Too few."]]])
def test_a_writer_must_give_a_list_for_each_report(sample, monkeypatch, texts):
    monkeypatch.setattr(Writer, "candidates", lambda *_: texts)
    with pytest.raises(TypeError, match="one list of texts for each report"):
        factsum_ray.summarize(sample / "fictional-new.jsonl", "extract.vectors=tfidf")
