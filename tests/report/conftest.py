import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser(require):
    chromium = require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML from a file. The test fails if the page logs an error or asks for anything beyond itself."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)
    context.set_default_timeout(20_000)
    faults, requests, files = [], [], set()
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: faults.append(message.text))
    context.on("request", lambda request: requests.append(request.url))

    def open_page(html, name="page.html"):
        path = tmp_path / name
        path.write_text(html, encoding="utf-8")
        files.add(path.as_uri())
        page = context.new_page()
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} == files


@pytest.fixture(scope="session")
def fits_a_phone():
    def check(page):
        page.set_viewport_size({"width": 390, "height": 800})
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check


@pytest.fixture(scope="session")
def markup():
    return "</script><!--<script><img src=x onerror=console.error(1)><b id=injected>\"'&amp; {{ 1 }}"


@pytest.fixture(scope="session")
def make_row():
    """A row of a summarised table."""

    def make(number, **changes):
        sentences = ["The mayor 🎤 spoke to reporters.", "Records show that taxes rose.", "Peña cited the budget."]
        row = {
            "id": f"row-{number}",
            "claim": f"Taxes fell in ward {number}.",
            "justification": "Records show that taxes rose" + " again" * number + ".",
            "verdict": "false",
            "speaker": "Mayor Quill",
            "date": "2024-05-01",
            "url": "",
            "language": "en",
            "origin": "",
            "split": "test",
            "sentences": sentences,
            "lof": [0.61, 0.5, 0.52],
            "kept": [False, True, True],
            "score": [0.1, 0.9, 0.4],
            "tokens_before": 30 + number,
            "tokens_after": 20 + number,
            "source_length": 35,
            "target_length": 7 + number,
            "summary": "Records show that taxes rose. Peña cited it. It rained.",
            "summary_length": 14,
            "method": "model",
            "evidence": [
                {"text": "Records show that taxes rose.", "sentences": [1]},
                {"text": "Peña cited it.", "sentences": [2, 0]},
                {"text": "It rained.", "sentences": []},
            ],
            "flags": [],
            "extractive": sentences[1],
            "shipped": "model",
            "claim_line": f"Mayor Quill said that taxes fell in ward {number}.",
            "model_supported": [True, False],
        } | changes
        return row | {"model_summary": row["summary"], "report": "\n".join(row["sentences"])}

    return make
