import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

import factsum_ray
from factsum_ray import FactsumError, SourcesFailed
from factsum_ray.commands import rescore_batches
from factsum_ray.commands.summarize import open_job
from factsum_ray.sources import collection
from factsum_ray.stages import write as write_stage
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run

CZECH = "Vláda podle něj zvýšila důchody. Ve skutečnosti se ale jejich výše v minulém roce nezměnila."
GERMAN = "Die Brücke hat nur die Hälfte gekostet, wie aus den Unterlagen der Stadt hervorgeht. " * 3


def checks(numbers, more=""):
    report = "The accounts show that bridge {} cost four million. The mayor added a road that was never built. "
    return [
        {"id": f"new-{number}", "claim": f"Bridge {number} cost eight million.", "report": report.format(number) + more}
        for number in numbers
    ]


def summaries(folder):
    files = [file for file in Location.of(folder).files() if file.name.startswith("summaries")]
    return [row for file in files for row in file.read_json_lines()]


def ids(folder):
    return sorted(row["id"] for row in summaries(folder))


def other_run(finished, folder, **changes):
    shutil.copytree(finished, folder, dirs_exist_ok=True)
    run = Run(Location.of(folder), Run.open(finished).manifest | changes)
    run.make_latest()
    return run


@pytest.fixture
def inbox(tmp_path):
    return Location.of(tmp_path / "inbox")


@pytest.fixture
def night(finished, inbox, tmp_path):
    def run(day, *words, run=finished, **options):
        return factsum_ray.nightly(
            inbox.uri, *words, run=run, out=tmp_path / "out", date=f"2030-01-{day:02}", **options
        )

    return run


def test_a_night_leaves_its_partition_and_a_second_call_changes_nothing(night, inbox, finished, sample, tmp_path):
    trained, unseen = (factsum_ray.read(sample / f"fictional-{split}.jsonl")[:3] for split in ("train", "test"))
    trained[0]["id"] = "renamed"
    again = unseen[0] | {
        "id": "again",
        "date": "2029-01-01",
        "justification": "",
        "claim": "</script> a<b " + trained[1]["claim"],
    }
    accepted = checks([1])[0] | {"justification": "It cost half.", "origin": "editor"}
    (inbox / "a.jsonl").write_json_lines(
        [
            *trained,
            *unseen,
            again,
            accepted,
            {"id": "cs", "report": CZECH},
            {"id": "de", "report": GERMAN},
            {"id": "empty"},
        ]
    )
    report = night(1)
    (name, figures), folder = *report["runs"].items(), Location.of(report["folder"])
    rows = {row["id"]: row for row in summaries(folder.uri)}
    assert (report["records"], len(rows), name) == (8, 8, Run.open(finished).manifest["id"])
    reasons = {row["id"]: row["reason"] for row in (folder / "set-aside.jsonl").read_json_lines()}
    assert reasons == {"cs": "another language", "de": "another language", "empty": "missing or empty report"}

    held_out = [rows[record["id"]] for record in unseen]
    assert [row["sentences"] for row in held_out] == [
        row["sentences"] for row in factsum_ray.extract(unseen, run=finished)
    ]
    assert figures["held_out"]["records"] == 3
    for metric in ("rouge-reasons", "rouge"):
        expected = factsum_ray.score(held_out, metric)["rouge1"]
        assert figures["held_out"]["scores"][metric]["rouge1"] == pytest.approx(expected)
    kept = [sentence["kept"] for row in rows.values() for sentence in row["sentences"]]
    assert figures["drift"]["percent_cut"] == {
        "night": pytest.approx(100 * kept.count(False) / len(kept)),
        "training": pytest.approx(13, abs=2),
    }
    assert rows["again"]["similar"][0]["claim"] == trained[1]["claim"]

    markup = (folder / name / "claimreview.jsonld").read_bytes()
    reviews = json.loads(markup)["@graph"]
    assert {review["identifier"]: review["reviewRating"]["ratingExplanation"] for review in reviews} == {
        key: row["reasons"] for key, row in rows.items() if row["summary"]
    }
    assert {review["creativeWorkStatus"] for review in reviews} == {"Draft"} and b"<" not in markup
    assert b"renamed" in (folder / name / "review.html").read_bytes()

    def state():
        return {
            file: info.mtime_ns for file, info in Location.of(tmp_path).file_details().items() if file.name != ".lock"
        }

    before = state()
    assert night(1) == report
    assert state() == before


def test_the_inputs_columns_come_through_and_do_not_count_as_an_edit(night, inbox):
    [row] = checks([0])
    (inbox / "a.jsonl").write_json_lines([row | {"Desk": "city", "run": "mine", "summary": "Mine."}])
    [result] = summaries(night(1)["folder"])
    assert [result[name] for name in ("Desk", "run_input", "summary_input")] == ["city", "mine", "Mine."]
    (inbox / "a.jsonl").write_json_lines([row])
    assert night(2)["records"] == 0


def test_later_nights_do_only_what_is_new_or_changed(night, inbox, tmp_path):
    (inbox / "a.jsonl").write_json_lines(checks(range(4)))
    night(1)
    assert night(2)["records"] == 0
    (inbox / "a.jsonl").write_json_lines(checks(range(3)) + checks([3], "It was edited."))
    (inbox / "b.jsonl").write_json_lines(checks(range(4, 30)))
    night(5)
    (inbox / "c.jsonl").write_json_lines(checks([4], "So was this."))
    report = night(5)
    rows = {row["id"]: row for row in summaries(report["folder"])}
    assert ids(report["folder"]) == sorted(f"new-{number}" for number in range(3, 30))
    assert rows["new-4"]["report"].endswith("So was this.") and len(rows["new-3"]["similar"]) == 5
    assert "report_sentences" in next(iter(report["runs"].values()))["drifted"]
    assert len(factsum_ray.read(tmp_path / "out/corpus")) == 30


def test_a_run_stays_pinned_until_another_is_named(night, inbox, finished, tmp_path):
    (inbox / "a.jsonl").write_json_lines([*checks(range(2)), {"id": "cs", "report": CZECH}])
    first = other_run(finished, tmp_path / "run", id="first")
    night(1, run=first.out.uri)
    (inbox / "a.jsonl").delete()
    second = other_run(finished, tmp_path / "run", id="second")
    assert night(2, run=second.out.uri)["records"] == night(2, run=())["records"] == 0
    any_language = first.recipe.override(["extract.vectors=tfidf"]).model_dump(mode="json")
    czech = other_run(finished, tmp_path / "czech", id="czech", languages=["cs"], recipe=any_language)
    report = night(3, run=[first, czech])
    assert [(row["id"], row["run"]) for row in summaries(report["folder"])] == [("cs", "czech")]
    assert ids(night(4, run=[second.kept.uri, czech])["folder"] + "/second") == ["new-0", "new-1"]
    assert ids(tmp_path / "out/nights") == ["cs", "new-0", "new-0", "new-1", "new-1"]


def test_a_failing_source_stops_no_other(night, inbox, finished, tmp_path, factsum):
    (inbox / "a.jsonl").write_json_lines(checks([0]))
    (inbox / "bad.csv").write_bytes(b"a,b\n1,2\n")
    markup = json.dumps({"@type": "ClaimReview", "claimReviewed": "It cost eight million."})
    page = f'<html><script type="application/ld+json">{markup}</script><article><p>{checks([1])[0]["report"]}'
    Location.of(tmp_path / "site/a.html").write_bytes(page.encode())
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with pytest.raises(SourcesFailed) as caught:
            night(1, f"politifact={url}", f"claimreview={url}/a.html", delay=0)
        result = factsum("nightly", f"politifact={url}", "--out", tmp_path / "out", "--delay=0", check=False)
        server.shutdown()
    report = caught.value.result
    assert [failure.partition(":")[0] for failure in report["failures"]] == ["politifact", "files"]
    assert report["records"] == 2
    assert result.returncode == 3 and "lists no fact-checks" in json.loads(result.stdout)["failures"][0]
    with pytest.raises(FactsumError, match="no run is pinned"):
        factsum_ray.nightly(inbox.uri, out=tmp_path / "other")
    with pytest.raises(FactsumError, match="no input"):
        factsum_ray.nightly(run=finished, corpus=inbox.uri, out=tmp_path / "other")
    with pytest.raises(FactsumError, match="own folder"):
        factsum_ray.nightly(inbox.uri, run=finished, out=inbox.uri)


def test_a_crash_before_any_write_is_made_good_the_next_night(finished, inbox, tmp_path, monkeypatch):
    (inbox / "a.jsonl").write_json_lines(checks(range(2)))
    run = partial(factsum_ray.nightly, inbox.uri, run=finished)
    loaded = rescore_batches.load_stages(open_job(finished, []))
    answers = {}
    monkeypatch.setattr(write_stage, "MODEL_HARDWARE", replace(write_stage.MODEL_HARDWARE, cpu_rows=1))
    monkeypatch.setattr(collection, "PART_ROWS", 1)
    monkeypatch.setattr(
        rescore_batches,
        "load_stages",
        lambda *_: lambda table: answers.get(key := table["id"][0].as_py()) or answers.setdefault(key, loaded(table)),
    )
    write = Location.write_chunks
    for crash in count():
        out, writes = tmp_path / str(crash), count()
        collection.Collection(Location.of(out / "corpus/files")).add(factsum_ray.read(checks([0], "It is outdated.")))

        def dying(*arguments, crash=crash, writes=writes):
            if next(writes) == crash:
                raise KeyboardInterrupt
            write(*arguments)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Location, "write_chunks", dying)
            run(out=out, date="2030-01-01")
            break
        run(out=out, date="2030-01-02")
        assert ids(out / "nights") == ["new-0", "new-1"]
        assert factsum_ray.read(out / "corpus") == factsum_ray.read(inbox.uri)
        assert sum(json.loads(file.read_text())["records"] for file in out.glob("nights/*/night.json")) == 2
    assert crash > 20


def test_kills_and_two_at_once_lose_and_double_nothing(finished, storage, inbox):
    (inbox / "a.jsonl").write_json_lines(checks(range(24)))
    out = Location.of(f"{storage}/killed-nights")
    # Each line of input forks one more night, so that the libraries are imported once.
    code = f"""if True:
        import os, sys, factsum_ray, factsum_ray.commands.nightly, factsum_ray.seq2seq.decoding
        from transformers import AutoModelForSeq2SeqLM, T5ForConditionalGeneration
        from factsum_ray.stages import base, write
        write.MODEL_HARDWARE = base.Hardware(large_model=True, cpu_rows=2)
        for line in sys.stdin:
            if line.strip() == "wait":
                print(os.wait()[1], flush=True)
            elif child := os.fork():
                print(child, flush=True)
            else:
                factsum_ray.nightly({inbox.uri!r}, run={str(finished)!r}, out={out.uri!r}, date="2030-01-01")
                os._exit(0)
    """
    head, chance = out / ".state/done/head.json", random.Random(0)
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as forker:

        def ask(line):
            print(line, file=forker.stdin, flush=True)
            return int(forker.stdout.readline())

        for _ in range(3):
            before, deadline, child = head.read_version(), time.monotonic() + 60, ask("night")
            while head.read_version() == before and time.monotonic() < deadline:
                time.sleep(0.02)
            time.sleep(chance.uniform(0, 0.2))
            os.kill(child, signal.SIGKILL)
            assert ask("wait") == signal.SIGKILL
        ask("night"), ask("night")
        assert (ask("wait"), ask("wait")) == (0, 0)
    assert ids((out / "nights").uri) == sorted(f"new-{number}" for number in range(24))


def test_a_large_night_runs_on_the_cluster_as_a_submitted_job(finished, submit, storage):
    Location.of(f"{storage}/inbox/a.jsonl").write_json_lines(checks(range(70)))
    submit("--", "python", "jobs/nightly_rescore.py", f"{storage}/inbox", "--cluster-from=50")
    assert ids(f"{storage}/out/nightly/nights") == sorted(f"new-{number}" for number in range(70))
