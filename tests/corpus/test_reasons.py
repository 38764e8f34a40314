import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.corpus.quotations import quoting
from factsum_ray.corpus.ratings import reason_in
from factsum_ray.corpus.reasons import opens_with_claim, reasons_of

CLAIM = "The city raised taxes by ten percent last year."
REASON = "Budget records put the rise at three percent."


def test_a_sentence_with_half_of_the_claims_pairs_is_no_reason():
    text = f"Lee said on the radio in March, and again in April, that the city raised taxes by a lot. {REASON}"
    assert reasons_of(text, CLAIM, "en") == REASON
    assert opens_with_claim(text, CLAIM, "en")
    assert not opens_with_claim(f"{REASON} {CLAIM}", CLAIM, "en")


def test_a_short_part_of_the_claim_is_no_reason_in_czech_either():
    claim = "Město loni zvýšilo daně o deset procent a zavřelo dvě školy."
    assert reasons_of("Město loni zvýšilo daně. Růst činil tři procenta.", claim, "cs") == "Růst činil tři procenta."


def test_without_a_claim_everything_is_a_reason():
    assert reasons_of(f"No. {REASON}", "", "en") == f"No. {REASON}"
    assert not opens_with_claim("", CLAIM, "en")


@pytest.mark.parametrize(
    ("text", "outside", "starts_inside", "ends_inside"),
    [
        ('"Taxes rose," Lee said of "the plan."', "“” Lee said of “”", False, False),
        ("Řekl: „Daně rostou“ a odešel.", "Řekl: “” a odešel.", False, False),
        ('Lee said, “Taxes rose."', "Lee said, “”", False, False),
        ('Lee said, "Taxes rose.', "Lee said, “”", False, True),
        ('They will rise again," Lee said.', "“” Lee said.", True, False),
    ],
)
def test_quotations_are_found_whatever_their_marks(text, outside, starts_inside, ends_inside):
    found = quoting(text)
    assert (found.outside, found.starts_inside, found.ends_inside) == (outside, starts_inside, ends_inside)


@given(st.text('ab "“”„,.'), st.booleans())
def test_the_quoted_share_is_a_share(text, inside):
    assert 0 <= quoting(text, inside).share <= 1


@pytest.mark.parametrize(
    ("rating", "reason"),
    [
        (
            "Výrok hodnotíme jako nepravdivý, neboť daně vzrostly jen o tři procenta.",
            "Daně vzrostly jen o tři procenta.",
        ),
        ("Výrok hodnotíme jako zavádějící - daně vzrostly ve všech městech.", "Daně vzrostly ve všech městech."),
        (
            "Vzhledem k tomu, že daně vzrostly jen o tři procenta, hodnotíme výrok jako nepravdivý.",
            "Daně vzrostly jen o tři procenta.",
        ),
        (
            "Výrok hodnotíme jako neověřitelný, protože se nám nepodařilo získat rozpočet města.",
            "Nepodařilo se nám získat rozpočet města.",
        ),
        ("Výrok hodnotíme jako pravdivý na základě rozpočtu města.", ""),
    ],
)
def test_a_czech_rating_gives_up_its_reason(rating, reason):
    assert reason_in(rating, "cs") == reason
