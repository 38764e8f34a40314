import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import factsum_ray
from factsum_ray.config import Recipe
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.evaluate.checkers import Report
from factsum_ray.writers.extractive import write_draft

CLAIM = "The crime rate in Avon doubled last year."
FINDING = "Police records show that offences rose by 4 percent, not by half."
FILLER = "The town hired six officers over the same twelve months."
EXPERT = "Offences are counted each spring, said Omar Reyes, a professor at Avon College."


def draft(report, favourite="", verdict="false", words=None, headline=False, claim=CLAIM, language="en", **settings):
    """The draft when the ranker likes the sentences that have `favourite` in them best."""
    sentences = split_sentences(report, language)
    scores = [0.3 if favourite and favourite in sentence else 0.15 for sentence in sentences]
    row = {"claim": claim, "speaker": "Ann Lee", "verdict": verdict, "language": language, "report": report}
    row |= {"sentences": sentences, "score": scores}
    return write_draft(Report(row, headline), Recipe(draft=settings), words)


def test_a_draft_is_the_claim_line_and_reasons_with_their_sources():
    found = draft(f"Lee said that the crime rate in Avon doubled last year.\n{FINDING} {FILLER}")
    assert found.claim_line == "Ann Lee claimed that the crime rate in Avon doubled last year."
    assert (found.sentences, found.sources) == ((FINDING, FILLER), ((1,), (2,)))
    assert found.text == f"{found.claim_line} {FINDING} {FILLER}"


@pytest.mark.parametrize(
    "unfit",
    [
        "Lee said that burglars now run the streets at night.",
        "Her spokesman, Tom Hale, sent a chart.\nBurglars now run the streets at night, Hale said.",
        "Lee wrote to voters in May. She said that burglars now run the streets at night.",
        "The post says that burglars now run the streets at night.",
        "Lee wrote:\nThe burglars now run the streets at night.",
        "The burglars now run the streets at night.\n— Ann Lee (@annlee) May 2, 2020",
        '"The burglars now run the streets at night."',
        'Reyes said, "Nobody is safe.\nThe burglars now run the streets at night."',
        "Do the burglars now run the streets at night?",
        "We wondered whether burglars now run the streets at night.",
        "Why burglars now run the streets at night",
        "A similar claim about burglars was not accurate in 2015.",
        "We rated a remark on burglars in the streets False.",
    ],
)
def test_what_is_no_finding_is_left_out_however_well_it_scores(unfit):
    reasons = draft(f"{FILLER}\n{FINDING}\n{unfit}", favourite="urglars").reasons
    assert FINDING in reasons
    assert "urglars" not in reasons


def test_the_claimants_admission_is_kept():
    admission = "Lee said on Monday that she misspoke about the police figures."
    assert admission in draft(f"{FILLER}\n{admission}").reasons


@pytest.mark.parametrize(
    ("sentence", "alone"),
    [
        ("But thefts did not rise in any district of the town.", "Thefts did not rise in any district of the town."),
        ("In 2019, however, thefts did not rise in any district.", "In 2019, thefts did not rise in any district."),
        (
            "Thefts, however, did not rise in any district of the town.",
            "Thefts did not rise in any district of the town.",
        ),
        ("Thefts did not rise in any district, so we rate the claim False.", "Thefts did not rise in any district."),
        (
            '"Thefts did not rise in any district," he said.',
            '"Thefts did not rise in any district," Omar Reyes, a professor at Avon College, said.',
        ),
    ],
)
def test_a_sentence_is_made_to_stand_alone(sentence, alone):
    assert draft(f"{EXPERT}\n{sentence}", favourite="hefts", sentences=1).reasons == alone


def test_a_sentence_that_points_back_comes_with_its_antecedent_or_not_at_all():
    pointing = "That is nowhere near the doubling that voters heard about."
    found = draft(f"{FILLER}\nPolice counted 4 percent more offences in 2019. {pointing}", "doubling", sentences=2)
    assert found.sources == ((1,), (2,))
    assert pointing not in draft(f"{FINDING}\nWe asked the police for a count. {pointing}", "doubling").reasons


def test_the_verdict_decides_between_equal_sentences():
    confirming = "Lee is right about the count of crime, the police chief confirmed."
    denying = "There is no evidence of more crime in the hill districts of Avon."
    report = f"{FILLER}\n{confirming}\n{denying}"
    assert draft(report, verdict="true", sentences=1).reasons == confirming
    assert draft(report, verdict="false", sentences=1).reasons == denying


def test_a_claim_that_is_half_true_gets_more_than_its_true_half():
    true_half = "Burglaries in the centre of town rose sharply. Burglaries near the station went up as well."
    assert FINDING in draft(f"{true_half}\n{FINDING}", "Burglaries", "half-true", sentences=2).reasons


def test_the_reports_own_conclusion_comes_first():
    ruling = "Court filings put the rise at a few percent, not at a hundred."
    assert draft(f"{FINDING}\n{FILLER}\nOur ruling\n{ruling}", "Police", sentences=1).reasons == ruling


def test_a_czech_draft_keeps_the_reason_of_its_rating():
    report = (
        "Výrok hodnotíme jako nepravdivý, protože daně vzrostly jen o tři procenta.\nRozpočet schválila rada města."
    )
    found = draft(report, claim="Zdvojnásobili jste poplatky.", verdict="nepravda", language="cs")
    assert found.text.startswith("Ann Lee tvrdí: Zdvojnásobili jste poplatky. Daně vzrostly jen o tři procenta.")


def test_a_false_claim_with_nothing_to_answer_it_gets_no_draft():
    assert draft(f"{CLAIM}\nLee said that burglars now run the streets.").text == ""


def test_news_and_headlines_have_no_claim_line_and_keep_their_sentences_as_they_are():
    report = f"But {FILLER.lower()} {FINDING}"
    assert draft(report, claim="", verdict="").text == report
    assert draft(report, "Police", verdict="", words=10, headline=True).text == FINDING


def test_the_length_follows_the_setting():
    row = json.loads((Path(factsum_ray.__file__).parent / "sample/fictional-test.jsonl").read_text().splitlines()[0])
    short, long = (draft(row["report"], claim=row["claim"], sentences=count) for count in (1, 4))
    assert len(short.sentences) == 1 < len(long.sentences)
    brief = draft(row["report"], claim=row["claim"], words=20)
    assert len(brief.reasons.split()) <= 26 < len(long.reasons.split())


PARTS = [FINDING, FILLER, EXPERT, CLAIM, "He said no.", '"It rose,', "But why?", "Our ruling", "(", "Lee said:", "?!"]


@given(
    st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from(" \n")).map("".join), max_size=9).map("".join),
    st.sampled_from(["", "true", "half-true", "false"]),
    st.sampled_from(["en", "cs"]),
)
def test_any_report_gives_distinct_sentences_in_order_or_no_draft(report, verdict, language):
    found = draft(report, verdict=verdict, language=language)
    places = [sources[0] for sources in found.sources]
    assert places == sorted(set(places))
    assert len(places) == len(found.sentences)
    assert bool(found.claim_line) == bool(found.reasons)


@pytest.mark.parametrize(
    ("sentence", "written"),
    [
        ("If you add the 40 burglaries to the thefts, you get a rise of 5 percent.", None),
        ("We calculated from police logs that burglaries rose by 3 percent.", None),
        ("There is no record that a burglar ever made this prediction in Avon.", None),
        ("The problem is that burglaries were not counted before 2019.", "Burglaries were not counted before 2019."),
        (
            "These figures show that burglaries did not rise in any district.",
            "Burglaries did not rise in any district.",
        ),
    ],
)
def test_a_finding_is_kept_although_it_looks_like_narration_or_a_reference(sentence, written):
    assert (written or sentence) in draft(
        f"{FILLER}\nWhat do the records say?\n{sentence}", favourite="urglar"
    ).sentences


def test_the_opening_words_of_a_long_report_do_not_pass_for_a_finding():
    opening = "Burglars now run wild in every street of Avon."
    background = " ".join(f"District {number} has a station of its own on the main road." for number in range(15))
    report = f"{opening}\n{background}\n{FINDING}"
    assert opening not in draft(report, favourite="urglars").reasons
    assert opening in draft(report, favourite="urglars", verdict="true").reasons


def test_a_pronoun_after_another_speaker_is_not_left_to_guess():
    unclear = "The burglary figure that Hale cited is common, he said, but it is imprecise."
    assert "urglary" not in draft(f"{FINDING}\nWho counts these things?\n{unclear}", favourite="urglary").reasons


def test_he_said_is_not_credited_to_an_earlier_speaker_once_another_person_has_come_up():
    people = "The town asked Kermit Novak and Omar Reyes.\nOffences are counted each spring, Reyes said."
    said = "Burglaries did not rise in any district, he said."
    assert "district, Omar Reyes said" in draft(f"{FINDING}\n{people}\n{said}", favourite="urglar").reasons
    found = draft(f"{FINDING}\n{people}\nNovak makes a stronger case.\n{said}", favourite="urglar")
    assert not any("district" in sentence and "Reyes" in sentence for sentence in found.sentences)


def test_a_post_at_the_end_of_a_report_without_line_breaks_does_not_swallow_it():
    reasons = draft(f"{FINDING} {FILLER} Burglars now run the streets at night. Ann Lee (@annlee) May 2, 2020").reasons
    assert FINDING in reasons and "urglars" not in reasons
