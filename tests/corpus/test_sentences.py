import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.corpus.sentences import split_sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Sen. Ada Vance, D-N.Y., met U.S. Rep. Bo Li.", "Then-Gov. Cy Moss is No. 1 in the U.S.", "He left."]),
        ("en", ["The vote was at 5 p.m. Monday.", "It was led by Sen. Al Roe, D-W.Va.", "It failed."]),
        ("en", ['"It is over. We won," she said.', "They had not."]),
        ("en", ["1. Taxes fell.", "2. Wages rose."]),
        ("cs", ["Tzv. Zelený plán platí od 5. ledna 2020.", "Viz str. 5 a odst. 2.", "Stál 5 mld. Kč."]),
    ],
)
def test_abbreviations_ordinals_and_quotations(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences


def test_sentences_that_run_together():
    sentences = ["Jde o citlivá data.", "Úřad je tají.", "I Novák mlčí v roce 2018.", "Další nic neříká."]
    assert split_sentences("".join(sentences), "cs") == sentences


def test_a_line_break_ends_a_sentence():
    assert split_sentences("A heading\r\n\n  The text. ", "en") == ["A heading", "The text."]


def test_a_long_quotation_is_cut_into_its_sentences():
    sentence = "We have built more roads than any council before us."
    sentences = ["She spoke.", f'"{sentence}', *[sentence] * 10, f'{sentence}"', '"No," he said.']
    assert split_sentences(" ".join(sentences), "en") == sentences


def test_a_very_long_line_has_no_false_boundaries():
    sentences = [f"Gov. Moss cut tax number {n} by half." for n in range(1000)]
    assert split_sentences(" ".join(sentences), "en") == sentences


@given(
    st.text() | st.lists(st.sampled_from([*' \n\xa0."“„()•?', "Sen.", "Aa bb. " * 30, "x", "Č", "5."])).map("".join),
    st.sampled_from(["en", "cs"]),
)
def test_only_white_space_is_lost(text, language):
    sentences = split_sentences(text, language)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
