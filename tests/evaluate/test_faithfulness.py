from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.config import DataSettings
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.evaluate.faithfulness import FLAG_KINDS, GRAVE, Guard

RECORDS = {
    "en": {"claim": "Says the city doubled the water tax in 2019.", "speaker": "Ada Vance"},
    "cs": {"claim": "Město zdvojnásobilo poplatek za vodu.", "speaker": "Marek Zaorálek"},
}
REPORTS = {
    "en": [
        "Mayor Luis Peña signed the budget in June.",
        "The water tax rose 5 percent, or $1,200,000 in all.",
        'Twenty-five U.S. auditors called it "a modest rise by any standard."',
    ],
    "cs": ["Poplatek v Praze vzrostl o 2,5 % na 1 200 korun.", "Potvrdili to tři radní a Andrej Beneš."],
}
FACTS = {"en": "The tax rose in June.", "cs": "Poplatek vzrostl."}


def guard(verdict="false", language="en", headline=False, **fields):
    return Guard(RECORDS[language] | {"verdict": verdict, "language": language} | fields, REPORTS[language], headline)


def kinds(text, *args, **fields):
    return {flag["kind"] for flag in guard(*args, **fields).flags(text)}


ENDORSEMENTS = [
    ("en", "The statement is accurate."),
    ("en", "Vance’s claim is largely correct."),
    ("en", "Her claim that the tax doubled is true."),
    ("en", "The post appears to be accurate."),
    ("en", "Vance is right."),
    ("en", "She's absolutely correct, although it was June."),
    ("en", "The numbers check out."),
    ("en", "Her claim holds up."),
    ("en", "That's true."),
    ("en", "So Vance was spot on."),
    ("en", "The data backs her up."),
    ("en", "The evidence supports Vance's claim."),
    ("en", "The claim is supported by the data."),
    ("en", "Vance got it right."),
    ("en", "That is an accurate statement."),
    ("en", "The statement is, in fact, accurate."),
    ("en", "Her claim has been proven true."),
    ("en", "Her claim matches the data."),
    ("cs", "Jedná se o pravdivý výrok."),
    ("cs", "Výrok je pravdivý."),
    ("cs", "Tvrzení Marka Zaorálka je tedy zcela správné."),
    ("cs", "Zaorálek má pravdu."),
    ("cs", "Je to pravda."),
    ("cs", "Čísla sedí."),
    ("cs", "Výrok odpovídá skutečnosti."),
]
DENIALS = [
    ("en", "The statement is not accurate."),
    ("en", "Vance isn’t right."),
    ("en", "The numbers don't check out."),
    ("en", "That's not true."),
    ("en", "Her claim is false."),
    ("en", "Vance is wrong."),
    ("en", "The evidence does not support her claim."),
    ("cs", "Výrok není pravdivý."),
    ("cs", "Výrok je nepravdivý."),
    ("cs", "Zaorálek nemá pravdu."),
    ("cs", "To není pravda."),
    ("cs", "Zaorálek se mýlí."),
]


@pytest.mark.parametrize(
    ("language", "sentence", "agrees", "disagrees"),
    [(*case, "true", "pants-fire") for case in ENDORSEMENTS] + [(*case, "nepravda", "mostly-true") for case in DENIALS],
)
def test_a_judgement_must_be_the_publishers(language, sentence, agrees, disagrees):
    text = f"{FACTS[language]} {sentence}"
    assert kinds(text, agrees, language) == set()
    assert kinds(text, disagrees, language) == {"contradicts verdict"}
    assert kinds(text, "", language) == {"own rating"}
    assert not guard(disagrees, language).allows(sentence)


@pytest.mark.parametrize("verdict", ["false", ""])
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "There is no evidence that the claim is true."),
        ("en", "Vance is right that the tax rose, but only by 5 percent."),
        ("en", "While the figure is correct, it does not show a doubling."),
        ("en", "If that is true, the budget would show it. It doesn't."),
        ("en", "The opposite is true."),
        ("en", "Vance said the city doubled the water tax in 2019. It rose only 5%."),
        ("cs", "Je sice pravda, že poplatek vzrostl, ale jen o 2,5 %."),
        ("cs", "Nelze ověřit, zda je výrok pravdivý."),
    ],
)
def test_concessions_and_doubts_are_sound(language, text, verdict):
    assert kinds(text, verdict, language) == set()


@pytest.mark.parametrize(
    ("language", "text", "kind"),
    [
        ("en", "The tax rose. We rate it False.", "own rating"),
        ("cs", "Výrok hodnotíme jako nepravdivý.", "own rating"),
        ("en", "Vance is right that the city doubled the water tax. It did not say why.", "contradicts verdict"),
        ("en", "Vance said the tax doubled. That's right, but it was June.", "contradicts verdict"),
        ("en", "But it's true that the city doubled the water tax, but late.", "contradicts verdict"),
        ("cs", "Zaorálek má pravdu, ale bylo to později.", "contradicts verdict"),
        ("en", "Vance said the city doubled the water tax in 2019.", "repeats false claim"),
        ("en", "The mayor was not there. The city doubled its water tax in 2019.", "repeats false claim"),
        ("cs", "Podle Zaorálka město zdvojnásobilo poplatek za vodu.", "repeats false claim"),
        ("en", "The tax rose. The mayor signed", "cut-off sentence"),
        ("en", "The tax rose, said Sen.", "cut-off sentence"),
        ("en", "The tax rose. It was June. The tax rose!", "repeated sentence"),
        ("en", "<extra_id_0> The tax rose.", "sentinel"),
        ("en", " . ", "empty"),
        ("en", "Pea signed it.", "mangled name"),
        ("en", "It was Luis Pena.", "mangled name"),
        ("cs", "Potvrdil to Andrej Bene.", "mangled name"),
        ("en", "It rose 7 percent.", "unsupported number"),
        ("en", "It rose by $1.2 billion.", "unsupported number"),
        ("en", "It was signed by Kowalski.", "unsupported name"),
        ("en", "Smith said it rose.", "unsupported name"),
        ("cs", "Poplatek vzrostl v Brně.", "unsupported name"),
        ("en", 'They called it "a steep rise."', "unsupported quotation"),
    ],
)
def test_each_fault_is_named(language, text, kind):
    assert kind in kinds(text, "false", language)
    assert kinds(text, "false", language) & GRAVE == {kind} & GRAVE


def test_the_claims_own_denial_does_not_challenge_it():
    claim = "The city has never audited the water tax."
    assert kinds("Vance said the city hasn't audited the water tax.", claim=claim) == {"repeats false claim"}
    assert kinds("The city audited the water tax in June.", claim=claim) == set()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Peña's tax rose five percent, or $1.2 million, say 25 US auditors."),
        ("en", 'Officials saw "a modest rise” in June, and said "any standard."'),
        ("en", 'Officials saw "a modest rise ... any standard."'),
        ("cs", "Praha podle Andreje Beneše, Marka Zaorálka i 3 radních vybírá 1200 korun, o 2,5 procenta víc."),
    ],
)
def test_other_forms_of_a_fact_are_supported(language, text):
    assert kinds(text, "true", language) == set()


def test_a_headline_keeps_only_the_rules_that_fit():
    headline = guard(headline=True)
    assert headline.flags("Peña is right") == []
    assert headline.repair("<extra_id_0> Peña is right") == "Peña is right"
    assert kinds("Tax rises in the", headline=True) == {"cut-off sentence"}


def test_repair():
    text = "It rose<unk>. We rate it False. It rose. Click here for more. Peña signed it. The may"
    assert guard().repair(text) == "It rose. Peña signed it."


@given(
    st.lists(st.sampled_from([*REPORTS["en"], "We rate it True.", "<unk>", "and", '"', "\n"]) | st.text()).map(" ".join)
)
def test_repair_leaves_none_of_its_faults(text):
    assert kinds(text) <= set(FLAG_KINDS)
    assert not kinds(guard("true").repair(text), "true") & {
        "own rating",
        "sentinel",
        "repeated sentence",
        "cut-off sentence",
    }


def test_what_an_extractive_draft_may_take():
    assert all(map(guard().allows, REPORTS["en"]))
    assert guard().allows("Vance said the city doubled the water tax in 2019.")
    assert guard("true").allows("The city doubled the water tax in 2019.")
    for sentence in ("The city doubled the water tax in 2019.", "We rated a similar claim Half True.", "The budget"):
        assert not guard().allows(sentence)
    assert guard().challenges("But it rose 5 percent.")
    assert not guard().challenges("It rose in June.")


def test_evidence():
    text = "The water tax rose 5 percent after Peña signed it. Auditors saw a modest standard. Cats purr."
    assert [guard().source.supporting(sentence) for sentence in split_sentences(text, "en")] == [[1, 0], [2], []]


def test_only_whole_sentences_with_the_same_figures_are_the_reports_own():
    copied_from = guard().source.copied_from
    assert copied_from(f"{REPORTS['en'][1].upper()} {REPORTS['en'][0]}") == [1, 0]
    assert copied_from("The water tax rose 5 percent.") == []
    assert copied_from(REPORTS["en"][1].replace(" 5", " -5")) == []
    assert copied_from(REPORTS["en"][0].replace(".", "?")) == []


@pytest.mark.parametrize("name", ["politifact/validation", "demagog/pairs"])
def test_peoples_justifications_rarely_fail(shared_data, name):
    records = islice(read_records([str(shared_data / f"{name}.jsonl.gz")], DataSettings()), 600)
    failed = [
        any(flag["kind"] in GRAVE for flag in checker.flags(record["justification"]))
        for record in records
        if record["justification"]
        for checker in [Guard(record, split_sentences(record["report"], record["language"]))]
    ]
    assert sum(failed) < 0.03 * len(failed)
