import pytest

from factsum_ray.corpus.languages import detect_language, get_language, languages
from factsum_ray.corpus.verdicts import VERDICTS, is_false, normalise_verdict
from factsum_ray.corpus.words import lemmas, words
from factsum_ray.errors import FactsumError


@pytest.mark.parametrize("code", languages())
def test_each_language_is_consistent(code):
    language = get_language(code)
    assert language.code == code
    assert not [word for word in language.stop_words if language.phrases.negation.search(word)]
    assert set(language.verdicts.values()) <= set(VERDICTS)


def test_names_and_locales():
    assert [get_language(name).code for name in ("Czech", "cs-CZ", "cz", "EN_us")] == ["cs", "cs", "cs", "en"]
    with pytest.raises(FactsumError, match=r"'de'.*cs, en"):
        get_language("de")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Jiří Šťastný said that the tax in Třebíč was lower than in Děčín.", "en"),
        ("Vláda uvedla, že daně v příštím roce nezvýší.", "cs"),
        ("Brno 2020", None),
    ],
)
def test_detection(text, code):
    assert detect_language(text) == code


def test_words_and_lemmas_keep_accents_and_negations():
    assert words("Peña's 5% ŘEKA") == ["peña", "s", "5", "řeka"]
    assert lemmas("The taxes won't be rising", "en") == ["tax", "not", "rise"]
    assert lemmas("To není v zákonech", "cs") == ["není", "zákon"]


@pytest.mark.parametrize(
    ("label", "verdict"),
    [
        ("pants-fire", "false"),
        ("Pants on Fire!", "false"),
        ("barely-true", "mostly false"),
        ("HALF_TRUE", "half true"),
        ("MostlyTrue", "mostly true"),
        ("untrue", "false"),
        ("Zavádějící", "mostly false"),
        ("neoveritelne", "unverifiable"),
        ("pravda", "true"),
        ("full-flop", ""),
        (None, ""),
    ],
)
def test_verdicts_share_one_scale(label, verdict):
    assert normalise_verdict(label) == verdict
    assert is_false(label) == verdict.endswith("false")
