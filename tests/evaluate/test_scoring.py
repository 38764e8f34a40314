import json

import pyarrow as pa
import pytest

from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.faithfulness import FLAG_KINDS, Guard
from factsum_ray.evaluate.metrics import mean_scores
from factsum_ray.evaluate.run_metrics import SYSTEMS, gain_over_draft, score_table, summarise_scores

SENTENCES = ["The mayor spoke on Monday.", "City records show that taxes rose.", "No one disputes them."]


def row(number, **changes):
    found = {
        "id": f"row-{number}",
        "split": "test",
        "claim": "Taxes fell in the city.",
        "verdict": "false",
        "language": "en",
        "sentences": SENTENCES,
        "justification": "Records show that taxes rose" + " again" * number + ".",
        "summary": "Records show that taxes rose. It rained.",
        "extractive": SENTENCES[1],
        "method": "model",
        "evidence": [
            {"text": "Records show that taxes rose.", "sentences": [1]},
            {"text": "It rained.", "sentences": []},
        ],
        "flags": [],
        "summary_length": 9,
        "target_length": 6 + number,
        "speaker": "",
        "shipped": "model",
        "claim_line": "The mayor said that taxes fell in the city.",
        "model_supported": [True, True, True, False],
    } | changes
    return found | {"model_summary": found["summary"]}


def slim(rows, metrics=("rouge", "rouge-thesis")):
    return score_table(pa.Table.from_pylist(rows), metrics, baseline_words=5, seed=0)


@pytest.mark.parametrize("metric", ["rouge", "rouge-thesis"])
def test_means_are_those_of_the_metric_and_the_gain_is_paired(metric):
    rows = [row(number) for number in range(12)]
    result = summarise_scores(slim(rows), 200, 0)["test"]
    scores = result["scores"][metric]
    assert tuple(scores) == SYSTEMS
    texts = {"model": rows[0]["summary"], "extractive": SENTENCES[1], "last-sentences": SENTENCES[2]}
    for system, text in texts.items():
        for name, expected in mean_scores(metric, [(each["justification"], text, "en") for each in rows]).items():
            found = scores[system][name]
            assert {part: found[part] for part in "prf"} == pytest.approx(expected, abs=1e-3)
            assert found["low"] <= found["f"] <= found["high"]
    gain = result["gain_over_first_sentences"][metric]["rouge1"]
    assert gain["difference"] == pytest.approx(
        scores["model"]["rouge1"]["f"] - scores["first-sentences"]["rouge1"]["f"]
    )
    assert 0 < gain["low"] < gain["difference"] < gain["high"]
    assert result["words"] == {"summary": 7, "justification": 10.5}


def test_sharding_and_order_change_nothing():
    rows = [row(number, verdict=["true", "false"][number % 2]) for number in range(10)]
    shards = pa.concat_tables([slim(rows[7:]), slim(rows[6::-1])])
    assert json.dumps(summarise_scores(shards, 50, 3)) == json.dumps(summarise_scores(slim(rows), 50, 3))


def test_splits_stay_apart_and_unlabelled_rows_are_counted_but_not_scored():
    perfect = row(0, split="oodtest", verdict="", summary="Records show that taxes rose.")
    result = summarise_scores(slim([row(1), perfect, row(2, split="unlabelled", justification="")]), 20, 0)
    assert result["oodtest"]["scores"]["rouge"]["model"]["rouge2"]["f"] == 100
    assert result["oodtest"]["by_verdict"] == {}
    assert result["test"]["by_verdict"]["false"]["scores"]["rouge"]["rouge2"]["f"] == pytest.approx(72.7273)
    assert (result["unlabelled"]["rows"], result["unlabelled"]["scores"]) == (1, {})
    json.dumps(result, allow_nan=False)


def test_trust_rates_count_what_the_guard_flags():
    def guarded(number, summary, **changes):
        record = row(number, summary=summary, **changes)
        return record | {"flags": Guard(record, SENTENCES).flags(summary)}

    rows = [
        guarded(0, "The statement is accurate."),
        guarded(1, "Taxes fell in the city.", verdict="Pants on Fire"),
        guarded(2, "Records show that taxes rose, not fell, by 41 percent and by 52 percent."),
        guarded(3, "The statement is not accurate.", verdict="true"),
        guarded(4, SENTENCES[1], verdict="", method="extractive"),
    ]
    trust = summarise_scores(slim(rows), 10, 0)["test"]["trust"]
    rates = trust.pop("flags")
    assert tuple(rates) == FLAG_KINDS
    assert (rates["unsupported number"], rates["contradicts verdict"], rates["sentinel"]) == (20, 40, 0)
    assert trust == {
        "flagged": 80,
        "extractive": 20,
        "sentences_with_evidence": 50,
        "supported_sentences": 100,
        "supported_as_written": 75,
        "false_claims": 3,
        "false_claims_endorsed": 2,
    }


def test_restating_the_claim_wins_on_whole_texts_and_earns_nothing_for_reasons():
    line = row(0)["claim_line"]
    rows = [row(0, justification=f"{line} No one disputes them."), row(1, justification=line)]
    result = summarise_scores(slim(rows, ["rouge-reasons", "rouge"]), 20, 0)["test"]
    gains, scores = result["gain_over_best_baseline"], result["scores"]["rouge-reasons"]
    assert gains["rouge"]["rouge2"]["baseline"] == "claim-alone"
    assert scores["claim-alone"]["rouge1"]["f"] == 0
    assert scores["last-sentences"]["rouge1"]["f"] == 100  # the row without reasons is left out
    assert gains["rouge-reasons"]["rouge1"] == {"baseline": "last-sentences"} | dict.fromkeys(
        ["difference", "low", "high"], -100
    )


def test_the_model_must_beat_the_draft_on_validation():
    better = row(0, summary="Records show that taxes rose.")
    wins, loss = [better | {"id": str(number)} for number in range(6)], row(9, summary="It rained.")
    assert gain_over_draft(slim(wins))["low"] > 0 > gain_over_draft(slim([loss, loss | {"id": "8"}]))["gain"]
    mixed = gain_over_draft(slim([*wins, loss]))
    assert mixed["gain"] > 0 > mixed["low"]
    assert gain_over_draft(slim([better, row(1, justification="")])) == {}


def test_reasons_that_tell_true_from_false_have_a_high_auc():
    texts = {"true": "Federal data shows that the figure is correct.", "false": "There is no evidence of that."}
    rows = [row(n, verdict=verdict, justification=texts[verdict]) for n, verdict in enumerate(texts)]
    rows = [each | {"model_summary": other["justification"]} for each, other in zip(rows, rows[::-1], strict=True)]
    auc = summarise_scores(slim(rows), 10, 0)["test"]["verdict_auc"]
    assert (auc["people"], auc["model"], auc["extractive"]) == (1, 0, 0.5)


def test_no_rows():
    empty = score_table(pa.Table.from_pylist([row(0)]).slice(0, 0), ["rouge"], 5, 0)
    assert summarise_scores(empty, 10, 0) == {}


def test_czech_is_not_scored_with_rouge():
    with pytest.raises(FactsumError, match="non-ASCII"):
        slim([row(0, language="cs")])
