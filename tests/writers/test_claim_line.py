import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.corpus.words import words
from factsum_ray.writers.claim_line import claim_line


def line(speaker, claim, language="en"):
    return claim_line({"speaker": speaker, "claim": claim, "language": language, "report": "It was a day in Avon."})


@pytest.mark.parametrize(
    ("speaker", "claim", "expected"),
    [
        ("Ann Lee", '"Taxes doubled."', 'Ann Lee said, "Taxes doubled."'),
        ("Ann Lee", "Taxes doubled", "Ann Lee claimed that taxes doubled."),
        ("Ann Lee", "Avon doubled its taxes.", "Ann Lee claimed that Avon doubled its taxes."),
        ("Ann Lee", "Gov. Roe doubled taxes.", "Ann Lee claimed that Gov. Roe doubled taxes."),
        ("Ann Lee", "Says that she cut taxes.", "Ann Lee claimed that she cut taxes."),
        ("Ann Lee", "We cut taxes.", "Ann Lee claimed: We cut taxes."),
        ("Ann Lee", "Taxes rose. Rents fell.", "Ann Lee claimed that taxes rose; rents fell."),
        ("Ann Lee", 'On taxes: "They doubled."', 'Ann Lee said of taxes, "They doubled."'),
        ("Ann Lee", 'Taxes are "out of hand.', 'Ann Lee claimed that taxes are "out of hand."'),
        ("Facebook posts", "Says the mayor quit.", "Facebook posts claimed that the mayor quit."),
        ("Viral image", 'Says Ann Lee said, "I quit."', 'A viral image claimed that Ann Lee said, "I quit."'),
        (
            "Chain email",
            'Quotes Ann Lee as saying, "I quit."',
            'A chain email claimed to quote Ann Lee as saying, "I quit."',
        ),
        ("Avon Tenants Union", "Rents doubled.", "The Avon Tenants Union claimed that rents doubled."),
        ("", "Says the mayor quit.", "The claim is that the mayor quit."),
        ("Ann Lee", " ", ""),
    ],
)
def test_english_lines(speaker, claim, expected):
    assert line(speaker, claim) == expected


def test_czech_lines_need_no_gender():
    assert line("Jana Malá", "Zvýšili jsme daně.", "cs") == "Jana Malá tvrdí: Zvýšili jsme daně."
    assert line("", "Zvýšili jsme daně", "cs") == "Výrok zní: Zvýšili jsme daně."


@given(st.lists(st.sampled_from(["Taxes", "rose", "we", "5", "{0}", "Avon.", "fell?", "\n"]), min_size=1).map(" ".join))
def test_a_line_keeps_the_claims_words_and_quotes_none_of_them(claim):
    for language in ("en", "cs"):
        written = line("Ann Lee", claim, language)
        assert " ".join(words(written)).endswith(" ".join(words(claim)))
        assert not set(written) & set('"“”„\n')
