import json
import random

import pytest

import factsum_ray
from factsum_ray import SourcesFailed


def statement(number, **changes):
    assessment = {
        "shortExplanation": "Most stál polovinu.",
        "explanationHtml": f"<p>Most č.&nbsp;{number} stál\nčtyři miliony.</p><p>Plyne to z účtů.</p>",
        "veracity": {"key": "untrue"},
    }
    row = {"id": str(number), "content": f"Most {number} stál osm milionů.", "statementType": "factual"}
    row |= {"source": {"releasedAt": "2024-03-01"}, "sourceSpeaker": {"fullName": "Jan Novák"}}
    return row | {"assessment": assessment} | changes


@pytest.fixture
def api(site, tmp_path):
    class Api:
        def __init__(self):
            self.rows, self.offsets = [statement(number) for number in reversed(range(250))], []

        def page(self, handler):
            variables = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))["variables"]
            self.offsets.append(offset := variables["offset"])
            return json.dumps(self.answer(self.rows[offset : offset + variables["limit"]], offset))

        def answer(self, rows, offset):
            return {"data": {"statements": rows}}

        def scrape(self, **options):
            self.offsets.clear()
            return factsum_ray.scrape("demagog", site.url, out=tmp_path, delay=0, **options)

    server = Api()
    site.pages["/graphql"] = server.page
    return server


def test_nulls_and_other_kinds(api, tmp_path, stored, snapshot):
    bare = {"explanationHtml": "<p>Je to tak.</p>", "shortExplanation": None, "veracity": None}
    api.rows = [statement(1), None, statement(2, assessment=bare, source={"releasedAt": None}, sourceSpeaker=None)]
    api.rows += [
        statement(3, statementType="promise"),
        statement(4, assessment={"explanationHtml": None}),
        statement(1),
    ]
    assert api.scrape() == {"new": 2, "changed": 0, "skipped": 2, "failures": []}
    whole, bare = stored(tmp_path)
    assert whole == {
        "id": "demagog-1",
        "claim": "Most 1 stál osm milionů.",
        "report": "Most č. 1 stál čtyři miliony.\nPlyne to z účtů.",
        "justification": "Most stál polovinu.",
        "verdict": "nepravda",
        "speaker": "Jan Novák",
        "date": "2024-03-01",
        "url": "https://demagog.cz/vyrok/1",
        "language": "cs",
    }
    assert [bare[field] for field in ("justification", "verdict", "speaker", "date")] == [""] * 4
    before = snapshot(tmp_path)
    assert api.scrape()["new"] == api.scrape(reparse=True)["changed"] == 0
    assert snapshot(tmp_path) == before


def test_ties_in_any_order_and_statements_published_meanwhile(api, tmp_path, stored):
    chance = random.Random(0)

    def answer(rows, offset):
        ties = [api.rows[first : first + 7] for first in range(0, len(api.rows), 7)]
        api.rows = [row for tie in ties for row in chance.sample(tie, len(tie))]
        if offset == 0 and len(api.rows) == 250:
            api.rows[:0] = [statement(250 + number) for number in range(7)]
        return {"data": {"statements": rows}}

    api.answer = answer
    assert api.scrape()["new"] == 250
    assert api.scrape()["new"] == 7
    assert len(stored(tmp_path)) == 257


def test_a_night_reads_only_its_window(api):
    api.rows = [statement(number) for number in range(700)]
    api.scrape(limit=450)
    assert api.scrape(window=0)["new"] == 250
    assert api.offsets[:2] == [0, 360]
    api.rows[120]["content"] = "Opraveno."
    api.rows.insert(150, statement(999))  # published late, under an older debate
    result = api.scrape(window=200)
    assert (result["new"], result["changed"], api.offsets) == (1, 1, [0, 90, 180])


@pytest.mark.parametrize(
    "answer", [{"errors": [{"message": "Log in"}]}, {"data": None}, {"data": {"statements": []}}, "no"]
)
def test_an_error_under_http_200_is_no_empty_night(api, answer):
    api.answer = lambda *_: answer
    with pytest.raises(SourcesFailed, match="at offset 0"):
        api.scrape()


def test_a_row_that_an_error_spoils_is_not_taken_until_it_is_whole(api, tmp_path, stored):
    def answer(rows, offset):
        if offset != 90:
            return {"data": {"statements": rows}}
        rows[50] = rows[50] | {"sourceSpeaker": None}
        return {
            "data": {"statements": rows},
            "errors": [{"message": "Lost", "path": ["statements", 50, "sourceSpeaker"]}],
        }

    api.answer = answer
    with pytest.raises(SourcesFailed, match="the API answers: Lost") as caught:
        api.scrape()
    assert caught.value.result["new"] == 249
    del api.answer
    assert api.scrape(window=0)["new"] == 1
    assert {row["speaker"] for row in stored(tmp_path)} == {"Jan Novák"}


def test_a_server_that_ignores_the_offset_is_not_asked_for_ever(api):
    api.answer = lambda *_: {"data": {"statements": api.rows[:100]}}
    with pytest.raises(SourcesFailed, match="repeats itself"):
        api.scrape()
