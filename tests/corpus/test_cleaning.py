import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.corpus.cleaning import clean_text, strip_claim
from factsum_ray.corpus.dates import is_day_first, normalise_date
from factsum_ray.corpus.ratings import without_ratings, without_veracity_words


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ('<p>Viz <a href="http://x.cz/?a=1">zákon</a>,\nstr.&nbsp;5.</p><p>Dál.</p>', "Viz zákon, str. 5.\nDál."),
        ("One<br/>two<script>a = '<b>'</script><!-- x -->", "One\ntwo"),
        ("If a < b and x<y and z>w, R&D; wins", "If a < b and x<y and z>w, R&D; wins"),
        ("&amp;lt;b&amp;gt;bold", "bold"),
        ("See it (https://a.example/b?c=1). Or www.a.example now.", "See it. Or now."),
        (" Pen\u0303a\xa0 \tsaid\u200b\ud83d \x1b[32mso\r\n\r\nEnd", "Peña said so\nEnd"),
    ],
)
def test_clean_text(raw, clean):
    assert clean_text(raw) == clean


@given(st.text() | st.lists(st.sampled_from([*"<>& \n\xad(n\u0303)", "<b>", "&lt;", "</p>", "http://a"])).map("".join))
def test_cleaning_twice_changes_nothing(text):
    assert clean_text(clean_text(text)) == clean_text(text)


@pytest.mark.parametrize(
    ("report", "claim", "left"),
    [
        ("Daně rostou.Úřad to popřel.", "Daně rostou.", "Úřad to popřel."),
        ("Taxes rose\nThey fell.", "Taxes rose", "They fell."),
        ("Taxes rose. They fell.", "Taxes rose", "They fell."),
        ("Taxes rose in May, he said.", "Taxes rose", "Taxes rose in May, he said."),
        ("Taxes rose.", "Taxes rose.", "Taxes rose."),
    ],
)
def test_strip_claim(report, claim, left):
    assert strip_claim(report, claim) == left


REFUTATION = "There is no evidence that the rate rose. That's wrong."


@pytest.mark.parametrize(
    "ending",
    [
        " We rate this claim Pants on Fire!",
        " On balance, we rate it mostly true.",
        " Vance earns a False.",
        "\nFalse.",
        " The statement is accurate but needs clarification or additional information.",
        " Her claim is partially accurate.",
        "\nHALF TRUE – The statement is partially accurate but leaves out important details.",
        "\nClick here for more on the six ratings.",
        " We rule it False.\nCorrection, May 5, 2020: It was June.\nThe mayor is 50.",
    ],
)
def test_only_the_rating_and_boilerplate_go(ending):
    assert without_ratings(REFUTATION + ending, "en") == REFUTATION


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "She sued under the False Claims Act. True the Vote objected. Her approval rating fell."),
        ("en", "The court's ruling stands. We can't rule out an error. Updates came late."),
        ("cs", "Není pravda, že daně vzrostly. Vláda zavádí nový poplatek. Zpráva hodnotí dopady."),
    ],
)
def test_lookalikes_stay(language, text):
    assert without_ratings(text, language) == text


@pytest.mark.parametrize(
    ("language", "text", "left"),
    [
        ("en", "No record shows that the bridge shut, so we rate it False.", "No record shows that the bridge shut."),
        ("cs", "Výrok hodnotíme jako nepravdivý, protože most nikdy zavřený nebyl.", "Most nikdy zavřený nebyl."),
        ("cs", "Most stojí. Výrok je dle webu volby.cz hodnocen jako zavádějící.", "Most stojí."),
    ],
)
def test_a_rating_leaves_its_reason(language, text, left):
    assert without_ratings(text, language) == left


def test_the_thesis_also_drops_refutations():
    assert without_veracity_words(f"He claims it rose. {REFUTATION}\nWe rate it FALSE.", "en") == "He claims it rose."


@pytest.mark.parametrize(
    "text",
    ["2020-03-25T23:00:00Z", "25. 3. 2020", "25. března 2020", "March 25, 2020", "3/25/2020", "43915", "20200325"],
)
def test_date_spellings(text):
    assert normalise_date(text) == "2020-03-25"


def test_an_unsure_date_stays_unless_its_column_settles_it():
    for text in ("01/02/2024", "March 2020", "2020", "soon"):
        assert normalise_date(text) == text
    assert normalise_date("01/02/2024", is_day_first(["01/02/2024", "25/03/2024"])) == "2024-02-01"
    assert normalise_date("01/02/2024", is_day_first(["3/25/2024"])) == "2024-01-02"
    assert is_day_first(["3/25/2024", "25/3/2024"]) is None
