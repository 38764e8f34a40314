import base64
import re
from types import SimpleNamespace

import pyarrow as pa
import pytest

from factsum_ray.config import Recipe
from factsum_ray.evaluate.run_metrics import score_table, summarise_scores
from factsum_ray.report.digest import describe_run
from factsum_ray.report.run_page import render_run_page
from factsum_ray.report.statistics import CorpusStatistics

TRAINING = {"rows": 80, "steps": 3, "best_step": 3, "examples_per_second": 4.0, "tokens_per_second": 900.0}
TRAINING |= {
    "history": [{"step": step, "loss": 3 / step} for step in (1, 2, 3)],
    "validation": [{"step": 3, "loss": 1.25}],
}
RUN = {
    "format": 1,
    "id": "abc123",
    "finished": "2025-01-02T03:04:05+00:00",
    "recipe": Recipe().model_dump(),
    "versions": {"torch": "2.13.0"},
    "threshold": 0.565,
    "counts": {"rows_in": 11, "rows_out": 9, "set_aside": {"repeated id": 2}, "splits": {"test": 9}},
    "steps": {"train": {"folder": "steps/train-1", "seconds": 150.0, "reused": True}},
    "training": TRAINING,
    "tuning": {"accuracy_before": 0.7, "accuracy_after": 0.925},
}


def render(rows, metric="rouge", **run):
    prepared = pa.Table.from_pylist(rows)
    summarised = prepared.filter([row["split"] != "train" for row in rows])
    slim = score_table(summarised, [metric], 5, 0)
    shards = (summarised.slice(start, 4) for start in range(0, len(summarised), 4))
    return render_run_page(RUN | run, summarise_scores(slim, 20, 0), CorpusStatistics.of(prepared), slim, shards)


def charts(html):
    return "".join(base64.b64decode(svg).decode() for svg in re.findall(r'svg\+xml;base64,([^"]+)', html))


def test_a_full_run(show, make_row, fits_a_phone):
    html = render([make_row(number) for number in range(9)] + [make_row(20, split="oodtest")])
    page = show(html)
    assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)") == [True] * 7
    assert "threshold 0.565" in charts(html)
    assert page.locator(".scores").count() == 2
    assert page.locator(".scores").first.locator("tbody tr").count() == 8
    # ROUGE-2 of the one out-of-domain row: 4 shared bigrams, of 10 written and 24 published.
    assert page.locator(".scores .ours").last.locator("td b").nth(1).inner_text() == "23.5"
    assert [re.search(r"\d", claim)[0] for claim in page.locator(".claim").all_inner_texts()] == list("4012876")
    assert "92.5%" in page.inner_text("#training")
    assert "2.5 min" in page.inner_text("#run")
    assert "repeated id" in page.inner_text("#corpus")
    assert page.inner_text(".shaded .dropped") == "The mayor 🎤 spoke to reporters."

    def tinted():
        return page.eval_on_selector_all(
            ".shaded .prose span", "all => all.map(span => !getComputedStyle(span).backgroundColor.endsWith(' 0)'))"
        )

    assert tinted() == [True, False, True]
    page.check("#by-ranker")
    assert tinted() == [False, True, True]
    page.click("summary")
    assert fits_a_phone(page)


def test_the_page_and_the_digest_lead_with_the_reasons_of_what_was_shipped(show, make_row, tmp_path):
    rows = [make_row(number, verdict=["true", "false"][number % 2], shipped="extractive") for number in range(2)]
    page = show(render(rows, "rouge-reasons"))
    # The draft is the first justification word for word, and 5 of the second's 6 words: (100 + 90.9) / 2.
    assert page.locator(".tiles b").all_inner_texts()[0] == "95.5"
    assert "on the best baseline" in page.locator(".tiles .card").first.inner_text()
    assert "50.0% as the model wrote them" in page.inner_text(".tiles")
    assert "AUC" in page.inner_text(".tiles")
    assert page.inner_text(".ours th") == "Extractive draft (this run)"
    metrics = summarise_scores(score_table(pa.Table.from_pylist(rows), ["rouge-reasons"], 5, 0), 20, 0)
    digest = describe_run(SimpleNamespace(manifest=RUN | {"trial": {}}, metrics=metrics, out=tmp_path))
    assert re.search(
        r"(?s)did not beat them.*extractive draft +95\.45.*best baseline.*supported sentences.*AUC", digest
    )


def test_markup_and_czech_stay_as_written(show, make_row, markup, fits_a_phone):
    text = f"Příliš žluťoučký kůň {markup} {'w' * 200}"
    fields = dict.fromkeys(["id", "claim", "verdict", "speaker", "summary", "justification"], text)
    row = make_row(0, **fields, language="cs", sentences=[text] * 3, flags=[{"kind": markup, "text": text}])
    page = show(render([row], "rouge-raw", recipe=Recipe(name=text).model_dump(), versions={"a": text}))
    assert page.locator("script, #injected").count() == 0
    assert [page.inner_text(part) for part in ("h1", ".claim", ".shaded .dropped", ".example .prose")] == [text] * 4
    page.click("summary")
    assert fits_a_phone(page)


@pytest.mark.parametrize("split", ["train", "unlabelled"])
@pytest.mark.parametrize("training", [None, TRAINING | {"validation": [], "best_step": None}])
def test_a_run_with_nothing_to_score(show, make_row, split, training):
    row = make_row(0, split=split, verdict="", justification="", kept=[True] * 3, lof=[0.5] * 3)
    html = render([row], training=training, tuning=None, threshold=float("inf"))
    page = show(html)
    text = page.inner_text("body")
    assert "Nothing was scored" in text
    assert not re.search(r"None|nan|Commonest verdicts", text)
    assert "threshold" not in charts(html)
    assert page.locator(".example").count() == (split == "unlabelled")
    assert page.locator("img[alt=Loss]").count() == bool(training)
