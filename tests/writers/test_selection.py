import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import Recipe
from factsum_ray.evaluate.checkers import WordChecker
from factsum_ray.evaluate.metrics import score_pair
from factsum_ray.writers.consensus import agreement, consensus_scores
from factsum_ray.writers.selection import add_summaries

SENTENCES = [
    "Mayor Ann Lee said that the city's crime rate doubled last year.",
    "The city's crime rate doubled last year.",
    "But police records show that crime rose by only 4 percent.",
    "We rated a similar claim False in March.",
]
ROW = {
    "claim": "The city's crime rate doubled last year.",
    "speaker": "Ann Lee",
    "verdict": "false",
    "language": "en",
    "sentences": SENTENCES,
    "score": [0.5, 0.9, 0.2, 0.8],
}
SOUND = "Lee said that crime doubled. But police records show that crime rose by only 4 percent."


def choose(candidates, **settings):
    table = pa.Table.from_pylist([ROW | {"candidates": candidates}])
    return add_summaries(table, Recipe(decode=settings), 30, [WordChecker()]).to_pylist()[0]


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
    assert (result["summary"], result["method"], result["flags"]) == (SOUND, "model", [])
    assert result["evidence"][1]["sentences"][0] == 2
    unguarded = choose(candidates, guard=False)
    assert unguarded["summary"] == candidates[0]
    assert unguarded["flags"]


def test_an_invented_number_counts_against_a_candidate_and_is_flagged_if_it_stays():
    invented = SOUND.replace("4", "9")
    assert choose([invented, invented, SOUND])["summary"] == SOUND
    assert choose([invented])["flags"] == [{"kind": "unsupported number", "text": "9"}]


def test_a_rating_and_a_cut_off_ending_are_dropped():
    assert choose([f"{SOUND} We rate this claim False. The mayor also said that the"])["summary"] == SOUND


@pytest.mark.parametrize("candidates", [[], [""], ["The city's crime rate doubled last year."]])
def test_without_a_sound_candidate_the_draft_stands_in_and_passes_the_same_guard(candidates):
    result = choose(candidates)
    assert (result["method"], result["flags"]) == ("extractive", [])
    assert SENTENCES[2] in result["summary"]
    assert SENTENCES[1] not in result["summary"]
    assert SENTENCES[3] not in result["summary"]
