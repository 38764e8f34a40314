import subprocess
import sys

import pytest

from factsum_ray.commands.check import check_rows
from factsum_ray.errors import FactsumError

REPORT = [
    "Mayor Ann Lee said that the city's crime rate doubled last year.",
    '"The streets belong to gangs now. Nobody walks home after dark any more. It must stop," Lee said.',
    "Police records show that crime rose by only 4 percent.",
    "Burglaries fell in every district of the city.",
    "Tom Ruiz, a criminologist, said that the claim is a gross exaggeration.",
    '"Such swings are normal in a town of this size," he said.',
    "The council hired twelve officers in March.",
]
ROW = {"claim": "The city's crime rate doubled last year.", "speaker": "Ann Lee", "verdict": "false"}
ROW |= {"report": "\n".join(REPORT)}
SOUND = " ".join([REPORT[0], REPORT[2], REPORT[4]])
CZECH = {"report": "Poplatek za vodu v Praze loni vzrostl o pět procent. Rada to schválila v červnu.", "language": "cs"}


def check(summary, *settings, **fields):
    [row] = check_rows([ROW | fields | {"summary": summary}], settings)
    return row


def kinds(summary, *settings, **fields):
    return {flag["kind"] for flag in check(summary, *settings, **fields)["flags"]}


def test_the_model_tells_a_paraphrase_from_a_falsehood_made_of_the_reports_words():
    paraphrase = check(f"{SOUND} There were fewer burglaries in all districts.")
    assert (paraphrase["flags"], paraphrase["check_note"]) == ([], "")
    assert 0.5 < paraphrase["support"] < 1
    falsehood = "Burglaries rose in every district of the city."
    checked = check(f"{SOUND} {falsehood}")
    assert checked["flags"] == [{"kind": "unsupported sentence", "text": falsehood}]
    assert checked["support"] < 0.2
    assert checked["sentences"][checked["evidence"][-1]["sentences"][0]] == {"text": REPORT[3]}
    assert not kinds(f"{SOUND} {falsehood}", "check.threshold=0")


def test_the_reports_own_sentences_the_claim_and_czech_need_no_torch():
    rows = [
        ROW | {"summary": f"Lee claimed that the city's crime rate doubled last year. {REPORT[2]} {REPORT[4]}"},
        CZECH | {"summary": "Poplatek za vodu vzrostl."},
    ]
    code = "from factsum_ray.commands.check import check_rows; import sys; "
    code += f"print([row['support'] for row in check_rows({rows!r}, [])], 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[1.0, 1.0] False"


@pytest.mark.parametrize(
    ("summary", "supported"),
    [
        ("Poplatek za vodu loni vzrostl.", True),
        ("Poplatek za vodu loni nevzrostl.", False),
        ("Poplatek za vodu vzrostl o deset procent.", False),
        ("Starosta odstoupil kvůli aféře s pozemky.", False),
    ],
)
def test_without_a_model_for_the_language_the_words_decide_and_the_row_says_so(summary, supported):
    [row] = check_rows([CZECH | {"summary": summary}], [])
    assert (row["support"] >= 0.5, not row["flags"]) == (supported, supported)
    assert "entailment was not checked" in row["check_note"]


@pytest.mark.parametrize(
    ("summary", "kind"),
    [
        (f"{SOUND} Nobody walks home after dark any more.", "unattributed quotation"),
        (f"{REPORT[2]} {REPORT[3]} {REPORT[0]} {REPORT[5]} It is not true.", "dangling reference"),
        (f"{SOUND} Records show that crime rose.", "nothing new"),
        (f"{REPORT[0]} {REPORT[1]}", "no reason"),
        (f"{REPORT[0]} {REPORT[6]}", "reasons against verdict"),
    ],
)
def test_a_summary_can_mislead_with_the_reports_own_words(summary, kind):
    assert kind in kinds(summary, "check.model=null")
    assert not kinds(SOUND, "check.model=null")


def test_an_endorsement_in_words_that_the_guard_does_not_know():
    assert "unsupported sentence" in kinds(f"{REPORT[0]} The facts are on her side, not on that of her critics.")


def test_reasons_that_refute_point_against_a_true_verdict():
    refutation = "There is no evidence of that, and the photo was fabricated by a fake news site."
    fields = {"report": f"{REPORT[0]} {refutation}"}
    assert kinds(refutation, verdict="true", **fields) == {"reasons against verdict"}
    assert kinds(refutation, verdict="false", **fields) == set()


def test_a_language_models_preamble_is_not_checked():
    assert kinds(f"Here is a summary in 35 words:\n\n{SOUND}") == set()


def test_every_row_is_answered_in_order_with_its_own_columns(tmp_path):
    path = tmp_path / "drafts.csv"
    path.write_text("id,Desk,report,summary\na,1,It rained.,It rained.\na,2,,It rained.\na,3,It rained.,\n")
    rows = list(check_rows(path, []))
    assert [(row["id"], row["Desk"], row["support"]) for row in rows] == [
        ("a", "1", 1),
        ("a", "2", None),
        ("a", "3", 0),
    ]
    assert "row 3 (id a): missing or empty report" in rows[1]["check_note"]
    assert [flag["kind"] for flag in rows[2]["flags"]] == ["empty"]
    assert len({tuple(row) for row in rows}) == 1


def test_a_file_without_summaries_is_refused():
    with pytest.raises(FactsumError, match="row 1: no summary column"):
        list(check_rows([ROW], []))
