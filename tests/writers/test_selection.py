import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import Recipe
from factsum_ray.evaluate.checkers import Checker
from factsum_ray.evaluate.metrics import score_pair
from factsum_ray.writers.claim_line import claim_line
from factsum_ray.writers.consensus import agreement, consensus_scores
from factsum_ray.writers.selection import Style, add_summaries

SENTENCES = [
    "Mayor Ann Lee said that the city's crime rate doubled last year.",
    "The city's crime rate doubled last year.",
    "But police records show that crime rose by only 4 percent.",
    "We rated a similar claim False in March.",
    "Burglaries fell in every district, contrary to the claim.",
    "That was the first such drop in a decade.",
]
ROW = {
    "claim": "The city's crime rate doubled last year.",
    "speaker": "Ann Lee",
    "verdict": "false",
    "language": "en",
    "report": " ".join(SENTENCES),
    "sentences": SENTENCES,
    "score": [0.5, 0.9, 0.4, 0.8, 0.3, 0.1],
}
LINE = claim_line(ROW)
FIRST, SECOND = "Records show that crime rose by only 4 percent.", "Burglaries fell in every district."
SOUND = f"{FIRST} {SECOND}"


def choose(candidates, style=None, row=ROW, model=None, **settings):
    recipe = Recipe(decode=settings, check={"model": model})
    table = pa.Table.from_pylist([row | {"candidates": candidates}])
    return add_summaries(table, recipe, style or Style(30), Checker(recipe.check)).to_pylist()[0]


@given(st.lists(st.lists(st.sampled_from("abcd"), max_size=9).map(" ".join), min_size=1, max_size=5))
def test_agreement_is_mean_rouge(texts):
    def overlap(one, other):
        scores = score_pair("rouge-raw", one, other)
        return scores["rouge1"][2] + scores["rouge2"][2]

    expected = [sum(overlap(text, other) for other in texts) / len(texts) for text in texts]
    assert agreement(texts, texts).tolist() == pytest.approx(expected, abs=1e-5)


def test_of_equally_central_candidates_the_draft_and_then_length_decide():
    assert consensus_scores(["a b", "c d"], "c d e", None).argmax() == 1
    assert consensus_scores(["a b", "c d e f"], "", 4).argmax() == 1
    assert consensus_scores(["a b", "c d e f"], "", 2).argmax() == 0


def test_a_majority_that_endorses_a_false_claim_loses_to_one_sound_candidate():
    candidates = ["Lee said that crime doubled. Her statement is accurate."] * 5 + [SOUND]
    result = choose(candidates)
    assert (result["summary"], result["reasons"]) == (f"{LINE} {SOUND}", SOUND)
    assert (result["method"], result["flags"], result["support"]) == ("model", [], 1)
    assert result["evidence"][1]["sentences"][0] == 2
    unguarded = choose(candidates, guard=False)
    assert unguarded["summary"] == candidates[0]
    assert unguarded["flags"]


@pytest.mark.parametrize("opening", [SENTENCES[0], 'Lee said: "Crime is twice as bad."', "Lee claimed crime doubled."])
def test_a_model_that_writes_its_own_claim_line_gets_exactly_one(opening):
    assert choose([f"{opening} {SOUND}"])["summary"] == f"{LINE} {SOUND}"


def test_a_run_without_claim_lines():
    assert choose([SOUND], Style(30, claim_line=False))["summary"] == SOUND
    assert "Lee" not in choose([], Style(30, claim_line=False))["summary"]


def test_an_invented_number_is_replaced_by_its_evidence():
    result = choose([SOUND.replace("4", "9")])
    assert result["reasons"] == f"Police records show that crime rose by only 4 percent. {SECOND}"
    assert (result["method"], result["flags"], result["model_supported"]) == ("model", [], [False, True])


def test_a_sentence_that_is_not_entailed_is_replaced_or_dropped_with_the_one_that_points_at_it():
    written = f"{FIRST} Burglaries rose in every district. {SENTENCES[5]} The mayor has resigned."
    result = choose([written], model=Recipe().check.model)
    assert result["reasons"] == f"{FIRST} {SENTENCES[4]}"
    assert (result["method"], result["flags"], result["check_note"]) == ("model", [], "")


def test_a_claims_figures_do_not_excuse_others():
    row = ROW | {"claim": "The city's crime rate doubled in 2019."}
    flags = choose([SOUND.replace("4", "9")], row=row, guard=False)["flags"]
    assert {"kind": "unsupported number", "text": "9"} in flags


def test_a_figure_joined_to_another_sentences_words_is_not_kept():
    result = choose([f"Police records show that burglaries fell by only 4 percent. {SECOND}"])
    assert "fell by" not in result["summary"]


def test_a_rating_and_a_cut_off_ending_are_dropped():
    assert choose([f"{SOUND} We rate this claim False. The mayor also said that the"])["reasons"] == SOUND


@pytest.mark.parametrize("candidates", [[], [""], [ROW["claim"]], ["Cats purr. Not in every district."]])
def test_without_a_sound_candidate_the_draft_stands_in_and_passes_the_same_checks(candidates):
    result = choose(candidates)
    assert (result["method"], result["flags"], result["support"], result["check_note"]) == ("extractive", [], 1, "")
    assert result["summary"] == f"{LINE} {result['reasons']}"
    assert "only 4 percent" in result["reasons"]


def test_a_run_that_does_not_use_its_model_ships_the_draft_and_keeps_the_models_text():
    result = choose([SOUND], Style(30, uses_model=False))
    assert (result["summary"], result["method"]) == (result["extractive"], "extractive")
    assert (result["shipped"], result["model_summary"]) == ("extractive", f"{LINE} {SOUND}")


def test_a_headline_keeps_its_model_and_prefers_a_supported_candidate():
    news = ROW | {"claim": "", "verdict": "", "speaker": ""}
    invented, sound = "Crime rose by 9 percent", "Crime rose by 4 percent"
    assert choose([invented, invented, sound], Style(5), news)["summary"] == sound
    result = choose([invented], Style(5), news)
    assert (result["summary"], result["flags"][0]) == (invented, {"kind": "unsupported number", "text": "9"})
