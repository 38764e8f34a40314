import copy

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import PromptSettings
from factsum_ray.errors import FactsumError
from factsum_ray.seq2seq.examples import Examples
from factsum_ray.seq2seq.prompts import add_prompts, fit_strongest
from factsum_ray.seq2seq.vocabulary import Vocabulary

SENTENCES = [f"The {word} sentence of this report has about ten tokens." for word in ("first", "weak", "odd", "last")]
ROW = {
    "claim": "Taxes doubled.",
    "speaker": "Ann Lee",
    "verdict": "pants-fire",
    "justification": "Taxes rose a little. They did not double in any year since 1990.",
    "language": "en",
    "sentences": SENTENCES,
    "lof": [0.5, 0.6, 0.9, 0.5],
    "kept": [True, True, False, True],
    "score": [0.3, 0.1, 0.9, 0.2],
}


@pytest.fixture(scope="module")
def vocabulary(english_tokenizer):
    return Vocabulary(english_tokenizer.backend_tokenizer.to_str())


def examples(vocabulary, row=ROW, **settings):
    return Examples(add_prompts(pa.Table.from_pylist([row]), vocabulary, PromptSettings(**settings)))


def test_a_prompt_is_what_the_stock_tokenizer_makes_of_its_text(vocabulary, english_tokenizer):
    rows, extract = examples(vocabulary), " ".join(SENTENCES[:2] + SENTENCES[3:])
    for hints, head in [
        ((True, True), "summarize: verdict: false; Ann Lee: Taxes doubled."),
        ((False, True), "summarize: Ann Lee: Taxes doubled."),
        ((False, False), "summarize: Taxes doubled."),
    ]:
        assert rows.source(0, *hints).tolist() == english_tokenizer(f"{head} {extract}").input_ids
    assert rows.target(0).tolist() == english_tokenizer(ROW["justification"]).input_ids


def test_training_sees_records_with_and_without_their_hints(vocabulary):
    rows = examples(vocabulary)
    assert len({len(source) for source, _ in rows.pairs([0] * 200, [0])}) == 4


@pytest.mark.parametrize("overflow", ["ranker", "lof", "truncate"])
def test_a_long_report_loses_its_weakest_sentence_not_its_ending(vocabulary, overflow):
    source = examples(vocabulary, source_tokens=36, speaker=False, verdict=False, overflow=overflow).source(0)
    (text,) = vocabulary.decode([source.tolist()], "")
    assert len(source) <= 36
    assert text.endswith(SENTENCES[3]) == (overflow != "truncate")
    assert ("weak" in text) == (overflow == "truncate")


def test_a_long_target_ends_with_a_whole_sentence(vocabulary):
    target = examples(vocabulary, target_tokens=12).target(0).tolist()
    assert (vocabulary.decode([target], ""), target[-1]) == (["Taxes rose a little."], 1)


def test_huge_fields_stay_within_the_limit(vocabulary):
    long = "word " * 500
    row = ROW | {"claim": long, "speaker": long, "verdict": long, "sentences": [f"report {long}"] * 4}
    source = examples(vocabulary, row, source_tokens=64).source(0)
    assert len(source) == 64
    assert "report" in vocabulary.decode([source.tolist()], "")[0]


@given(st.lists(st.tuples(st.integers(1, 30), st.floats(0, 1)), min_size=1, max_size=20), st.integers(1, 200))
def test_nothing_more_would_have_fitted(sentences, room):
    lengths, weakness = map(np.array, zip(*sentences, strict=True))
    chosen = fit_strongest(lengths, weakness, room)
    assert chosen == sorted(set(chosen)) != []
    assert lengths[chosen].sum() <= room or lengths.min() > room
    assert all(lengths[chosen].sum() + length > room for length in np.delete(lengths, chosen))


@pytest.mark.parametrize(
    "text", ["Peña met Dvořák, Søren and Łukasz in São Paulo.", "Nguyễn’s aide Ångström-Muñoz left."]
)
def test_names_survive_a_vocabulary_that_lacks_their_letters(vocabulary, text):
    (tokens,) = vocabulary.encode([text])
    assert vocabulary.decode([tokens.tolist()], text) == [text]


def test_a_name_that_is_mostly_written_plain_stays_plain(vocabulary):
    tokens = vocabulary.encode(["Pena spoke."])[0].tolist()
    assert vocabulary.decode([tokens], "Pena, Pena and Peña") == ["Pena spoke."]


@given(st.text() | st.sampled_from(["a </s> b", "<extra_id_0>", "<pad> x < 5 § 2"]))
def test_no_text_becomes_a_special_token(vocabulary, text):
    assert not set(vocabulary.encode([text])[0]) & set(vocabulary.special)


@given(st.lists(st.text() | st.text("ab .\t\u00a0\u0301") | st.just("a </s>b<extra_id_0> c"), max_size=5))
def test_word_by_word_gives_the_tokens_of_the_whole_text(vocabulary, texts):
    plain = copy.copy(vocabulary)
    plain.word_by_word = False
    assert vocabulary.word_by_word
    assert list(map(list, vocabulary.encode(texts))) == list(map(list, plain.encode(texts)))


def test_sentinels_and_spare_outputs_are_never_written(vocabulary, english_tokenizer):
    banned = set(vocabulary.never_written(32128))
    assert {0, 2, english_tokenizer.convert_tokens_to_ids("<extra_id_0>"), 32127} < banned
    assert (1 not in banned, len(banned)) == (True, 2 + 100 + 28)


def test_czech_is_refused(vocabulary):
    vocabulary.require_language("en", "t5")
    with pytest.raises(FactsumError, match="t5 cannot write Czech"):
        vocabulary.require_language("cs", "t5")


def test_the_target_is_the_reasons_unless_the_whole_is_wanted(vocabulary):
    reasons = examples(vocabulary).target(0).tolist()
    row = ROW | {"justification": f"Lee said taxes doubled. {ROW['justification']}"}
    assert examples(vocabulary, row).target(0).tolist() == reasons
    assert len(examples(vocabulary, row, target="whole").target(0)) > len(reasons)
    assert len(examples(vocabulary, ROW | {"justification": "Lee said taxes doubled."}).target(0)) > 1
