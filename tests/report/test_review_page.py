import json

import pytest
from playwright.sync_api import expect

from factsum_ray.config import DataSettings
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.record import Record
from factsum_ray.evaluate.faithfulness import FLAG_KINDS, GRAVE
from factsum_ray.report.review_page import render_review_page


@pytest.fixture
def draft(make_row):
    def make(number, **changes):
        row = make_row(number, **{"justification": "", "split": "unlabelled"} | changes)
        sentences = zip(row["sentences"], row.pop("lof"), row.pop("kept"), row.pop("score"), strict=True)
        return row | {
            "sentences": [dict(zip(["text", "lof", "kept", "score"], each, strict=True)) for each in sentences]
        }

    return make


def listed(page):
    return page.locator("#list button:not([hidden]) .title").all_text_contents()


def statuses(page):
    return page.locator("#list .tag:last-child").all_text_contents()


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def export(page, path):
    with page.expect_download() as download:
        page.keyboard.press("x")
    download.value.save_as(path)
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_choosing_a_sentence_lights_up_its_evidence(show, draft, fits_a_phone):
    page = show(render_review_page([draft(0)]))
    lit = page.locator("#report .evidence")
    assert [page.text_content(part) for part in ("#claim", "#verdict")] == ["Taxes fell in ward 0.", "false"]
    assert page.text_content("#authorship") == "Machine-written draft"
    assert lit.all_text_contents() == ["Records show that taxes rose."]
    page.click("#draft >> text=Peña cited it.")
    assert lit.all_text_contents() == ["The mayor 🎤 spoke to reporters.", "Peña cited the budget."]
    keys(page, "n")
    assert lit.count() == 0
    assert "no evidence" in page.text_content("#support")
    keys(page, "p", "p")
    assert lit.all_text_contents() == ["Records show that taxes rose."]
    assert fits_a_phone(page)


def test_flagged_drafts_come_first_and_search_finds_words_without_accents(show, draft):
    mild = next(kind for kind in FLAG_KINDS if kind not in GRAVE)
    rows = [
        draft(0, speaker="Jiří Dvořák"),
        draft(1, flags=[{"kind": mild, "text": "41%"}]),
        draft(2, flags=[{"kind": min(GRAVE), "text": "It is accurate."}]),
    ]
    page = show(render_review_page(rows))
    assert listed(page) == [rows[place]["claim"] for place in (2, 1, 0)]
    assert "It is accurate." in page.inner_text("#flags")
    keys(page, "/")
    page.keyboard.type("dvorak budget")
    assert listed(page) == [page.inner_text("#claim")] == [rows[0]["claim"]]
    assert statuses(page) == [""] * 3  # the letters a, r and u went into the search box alone
    page.fill("#search", "zebra")
    keys(page, "Escape", "j", "a", "e", "n")
    assert page.is_visible("#nothing")
    page.fill("#search", "")
    page.select_option("#filter", "flagged")
    assert len(listed(page)) == 2


def test_decisions_survive_a_reload_and_are_exported_for_training(show, draft, tmp_path):
    rows = [draft(number, split="test") for number in range(5)]
    page = show(render_review_page(rows))
    keys(page, "a", "e")
    page.fill("#editor", "Taxes went up. Peña cited it.")
    keys(page, "Control+Enter", "r", "a", "k", "u", "j", "e")
    page.fill("#editor", "Half a thou")
    page.reload()
    assert statuses(page) == ["accepted", "edited", "rejected", "", "edit not saved"]
    assert page.input_value("#editor") == "Half a thou"
    keys(page, "k", "k", "k")
    assert page.locator("#report .evidence").count() == 2  # the sentence that was not edited keeps its evidence

    path = tmp_path / "decisions-test.jsonl"  # not even this name may put an editor's row in the test split
    texts = {"accepted": rows[0]["summary"], "edited": "Taxes went up. Peña cited it.", "rejected": ""}
    assert export(page, path) == [
        {field: row[field] for field in Record.__annotations__ if field != "split"}
        | {"justification": text, "origin": "editor", "decision": decision}
        for row, (decision, text) in zip(rows, texts.items(), strict=False)
    ]
    read = [(record["split"], record["justification"]) for record in read_records([str(path)], DataSettings())]
    assert read == [("train", texts["accepted"]), ("train", texts["edited"]), ("unlabelled", "")]


def test_decisions_do_not_reach_another_page_or_a_changed_draft(show, draft):
    html = render_review_page([draft(0), draft(1), draft(2)])
    page, second_tab = show(html), show(html)
    keys(page, "a", "a", "r")
    expect(second_tab.locator("#list .tag:last-child")).to_have_text(["accepted", "accepted", "rejected"])
    assert statuses(show(html, "other.html")) == ["", "", ""]
    changed = render_review_page([draft(0, summary="Taxes fell."), draft(1), draft(2, verdict="true")])
    assert statuses(show(changed)) == ["", "accepted", ""]


def test_nothing_is_decided_by_accident(show, draft):
    page = show(render_review_page([draft(number) for number in range(4)]))
    keys(page, "Control+a", "Alt+r")
    for _ in range(3):
        page.keyboard.down("a")  # held
    page.keyboard.up("a")
    keys(page, "e")
    page.fill("#editor", " ")
    keys(page, "Control+Enter", "Escape", "a")
    assert statuses(page) == ["accepted", "edit not saved", "", ""]
    page.click("#restore")
    page.click("#save")
    page.dblclick("#reject")
    assert statuses(page) == ["accepted", "accepted", "rejected", ""]


def test_full_storage_is_announced_and_export_still_works(show, draft, tmp_path):
    page = show(render_review_page([draft(0)]))
    assert page.is_hidden("#unsaved")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') } }")
    keys(page, "a")
    assert page.is_visible("#unsaved")
    assert len(export(page, tmp_path / "decisions.jsonl")) == 1


def test_markup_stays_text(show, draft, markup, fits_a_phone):
    text = f"{markup} {'w' * 200}"
    fields = dict.fromkeys(["id", "claim", "verdict", "speaker", "summary"], text)
    evidence, flags = [{"text": text, "sentences": [0]}], [{"kind": markup, "text": text}]
    row = draft(0, **fields, url="javascript:console.error(1)", sentences=[text] * 3, evidence=evidence, flags=flags)
    page = show(render_review_page([row]))
    assert page.locator("img, #injected").count() == 0
    assert [page.text_content(part) for part in ("#claim", "#draft", "#report .evidence")] == [text] * 3
    assert page.text_content("#report") == row["report"]
    assert page.is_hidden("#link")
    assert fits_a_phone(page)


def test_a_thousand_drafts(show, draft):
    page = show(render_review_page(draft(number) for number in range(1000)))
    assert len(listed(page)) == 1000
    page.locator("#list button").last.click()
    keys(page, "r")
    page.reload()
    expect(page.locator("#list [aria-current=true]")).to_be_in_viewport()
    assert page.inner_text("#progress").startswith("1 of 1,000 drafts decided")
    page.fill("#search", "row-517")
    assert listed(page) == ["Taxes fell in ward 517."]


def test_no_drafts(show):
    page = show(render_review_page([]))
    assert page.is_visible("#nothing")
    assert page.is_disabled("#export")
