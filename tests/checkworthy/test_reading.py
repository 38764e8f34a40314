import csv
import gzip
import io
import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.errors import FactsumError
from factsum_ray.transcripts import reader as reading
from factsum_ray.transcripts.captions import caption_sentences
from factsum_ray.transcripts.reader import Reader
from factsum_ray.transcripts.turns import plain_sentences

SPANISH = "El desempleo bajó un cuarenta por ciento desde que llegamos al gobierno de la ciudad. "


def read(path):
    (transcript,) = Reader(path)
    return transcript.sentences


def spoken(sentences):
    return [(sentence.speaker, sentence.text) for sentence in sentences]


def as_table(text, **dialect):
    table = io.StringIO()
    csv.writer(table, **dialect).writerows(line.split("\t") for line in text.splitlines())
    return table.getvalue()


FORMS = {
    "plain.txt": lambda text: text,
    "crlf.tsv": lambda text: text.replace("\n", "\r\n"),
    "cr.txt": lambda text: text.replace("\n", "\r"),
    "bom.txt": lambda text: text.encode("utf-8-sig"),
    "utf16.txt": lambda text: text.encode("utf-16"),
    "blank.txt": lambda text: "\n" + text.replace("\n", "\t\n\t\t\n"),
    "header.txt": lambda text: "A debate\n\nLine number\tSpeaker\tSentence\tLabel\n" + text,
    "other-header.txt": lambda text: "No.\tWho\tSaid\tGold\n" + text,
    "zipped.txt.gz": lambda text: gzip.compress(text.encode()),
    "spreadsheet.tsv": lambda text: as_table(text, delimiter="\t"),
    "quoted.tsv": lambda text: as_table(text, delimiter="\t", quoting=csv.QUOTE_ALL),
    "commas.csv": as_table,
    "semicolons.csv": lambda text: as_table("line\tspeaker\ttext\tlabel\n" + text, delimiter=";"),
    "shuffled.txt": lambda text: "".join(reversed(text.splitlines(keepends=True))),
    "rows.jsonl": lambda text: "\n".join(
        json.dumps(dict(zip(["line", "speaker", "text", "label"], line.split("\t"), strict=True)))
        for line in text.splitlines()
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_numbered_transcript_reads_the_same_however_it_was_saved(name, write, numbered, debate):
    sentences = read(write(name, FORMS[name](numbered)))
    assert [sentence[:4] for sentence in sentences] == [(line, *row) for line, row in enumerate(debate, 1)]


def test_line_numbers_and_quotation_marks_stay_and_labels_are_optional(write):
    sentences = read(write("a.txt", '7\tA\t"We won, they said.\n9\tB\t"That is all."\n10\tB\t\n'))
    assert [sentence[:4] for sentence in sentences] == [
        (7, "A", '"We won, they said.', None),
        (9, "B", '"That is all."', None),
        (10, "B", "", None),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "1\tA\tWe won.\t0\n2\tA\tWe lost.\tperhaps\n", "row 2: the label 'perhaps'"),
        ("a.txt", "1\tA\tWe won.\n1\tA\tWe lost.\n", "row 2: the line number 1 comes twice"),
        ("a.txt", "1\tA\tWe won.\n2\tA\tWe\nlost.\n", "row 3: its cells are not"),
        ("a.txt", "n/a\tA\tWe won.\n2\tA\tWe lost.\n", "row 1: the line number 'n/a'"),
        ("a.txt", " \n", "no words"),
        ("a.srt", "", "no words"),
        ("a.txt", SPANISH * 9, "not English: it looks like 'es'"),
        ("a.txt", "Daně vzrostly o deset procent.", "not English"),
        ("a.txt", "Die Steuern sind in diesem Jahr so stark gestiegen.", "not English"),
        ("a.txt", "失业率下降了百分之四十。", "not English"),
        ("a.txt", "We have all come here to talk about the town. " * 20 + SPANISH * 20, "not English"),
        ("a.pdf", "%PDF", "a file's name ends in"),
        ("a.txt.gz", gzip.compress(b"We won. " * 99)[:-12], "a.txt.gz"),
        ("a.srt", "We won.", "not SRT or WebVTT"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nWe won.\n\nWe lost.\n", "row 6: text outside any cue"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nWe won.\n\n00:0x --> 00:03\nWe lost.\n", "1 of its 2 cues"),
    ],
)
def test_bad_input_is_refused_with_its_cause(name, content, message, write):
    with pytest.raises(FactsumError, match=message):
        read(write(name, content))


@pytest.mark.parametrize("text", ["Murders are up.", "Wrong.", "TAXES DOUBLED UNDER QUILL.", "Peña vetoed Medicaid."])
def test_a_few_words_of_english_are_not_refused(text, write):
    assert spoken(read(write("a.txt", text))) == [("", text)]


def test_limits(write, monkeypatch):
    monkeypatch.setattr(reading, "MAX_SENTENCES", 3)
    with pytest.raises(FactsumError, match="more than 3 sentences"):
        read(write("a.txt", "We won. " * 4))
    with pytest.raises(FactsumError, match="more than 20,000,000 characters"):
        read(write("a.txt.gz", gzip.compress(b"We won. " * 2_500_001, 1)))


def test_speakers_are_found_and_carry_on():
    text = """The town debate
[00:01:05] MAYOR QUILL (I), ASHBY: Taxes fell. Mr. Peña knows it.
Remember: we won at 10:30.
(APPLAUSE)
We did. HOST: Time.
McPEÑA:
No."""
    sentences = plain_sentences(text)
    assert spoken(sentences) == [
        ("", "The town debate"),
        ("MAYOR QUILL", "Taxes fell."),
        ("MAYOR QUILL", "Mr. Peña knows it."),
        ("MAYOR QUILL", "Remember: we won at 10:30."),
        ("", "(APPLAUSE)"),
        ("MAYOR QUILL", "We did."),
        ("HOST", "Time."),
        ("McPEÑA", "No."),
    ]
    assert [sentence.line for sentence in sentences] == list(range(1, 9))
    assert sentences[1].start == "00:01:05"


def test_names_in_mixed_case_with_timings():
    sentences = plain_sentences("Ada Quill: (01:02)\nTaxes fell.\n\nSpeaker 2 (1:10):\nThey rose.")
    assert [sentence[1:] for sentence in sentences] == [
        ("Ada Quill", "Taxes fell.", None, "00:01:02"),
        ("Speaker 2", "They rose.", None, "00:01:10"),
    ]


@pytest.mark.parametrize("place", range(4))
def test_a_colon_in_a_speech_makes_no_speaker(place):
    lines = ["We won.", "We built.", "We saved."]
    lines.insert(place, "Remember: taxes fell.")
    assert spoken(plain_sentences("\n".join(lines))) == [("", line) for line in lines]


def test_an_article_has_speakers_only_if_it_is_a_dialogue():
    exchange = ["QUILL: We won.", "HOST: You lost."]
    assert spoken(read({"text": "\n".join(exchange)})) == [("QUILL", "We won."), ("HOST", "You lost.")]
    article = [*exchange, "They argued.", "It rained."]
    assert spoken(read({"text": "\n".join(article)})) == [("", line) for line in article]


def test_rows_without_numbers_are_turns(write):
    sentences = read(write("a.csv", "Time,Speaker,Text\n0:05,Ada,We won. We built.\n0:09,Bo,No.\n"))
    assert [(item.line, item.start, item.speaker) for item in sentences] == [
        (1, "0:05", "Ada"),
        (2, "0:05", "Ada"),
        (3, "0:09", "Bo"),
    ]


def test_wrapped_text_is_joined_and_a_list_is_not(debate):
    texts = [text for _, text, _ in debate]
    assert [item.text for item in plain_sentences(textwrap.fill(" ".join(texts), 40))] == texts
    assert [item.text for item in plain_sentences("Taxes fell\nCrime rose")] == ["Taxes fell", "Crime rose"]


def test_text_without_punctuation_is_cut_into_pieces():
    assert [len(item.text.split()) for item in plain_sentences("and we went on " * 50)] == [25] * 8


@given(st.lists(st.sampled_from(["We", "won", "3.5", "Mr.", "(YES)", "so.", "why?", '"', "\n", "\n\n", "é", "…"])))
def test_no_word_of_plain_text_is_lost(words):
    found = "".join(sentence.text for sentence in plain_sentences(" ".join(words)))
    assert "".join(found.split()) == "".join("".join(words).split())


def test_srt_sentences_span_cues_and_lose_their_tags(write):
    cues = ["{\\an8}>> QUILL: <i>Taxes fell by</i>\n5 percent", "last year. Crime", "rose.", "- No.\n- Yes.", "[Music]"]
    text = "\n".join(f"{at}\n00:00:0{at},000 --> 00:00:0{at},900\n{cue}\n" for at, cue in enumerate(cues, 1))
    sentences = read(write("captions.txt", text.replace("\n", " \r\n"), "utf-8-sig"))
    assert [(item.speaker, item.text, item.start) for item in sentences] == [
        ("QUILL", "Taxes fell by 5 percent last year.", "00:00:01"),
        ("QUILL", "Crime rose.", "00:00:02"),
        ("", "No.", "00:00:04"),
        ("", "Yes.", "00:00:04"),
        ("", "[Music]", "00:00:05"),
    ]


def vtt(*cues):
    blocks = (f"c{at}\n00:0{at}.000 --> 00:0{at}.900 align:start\n{cue}" for at, cue in enumerate(cues))
    return "\n\n".join(["WEBVTT\nKind: captions", "NOTE unspoken", *blocks])


def test_a_voice_that_is_named_in_every_cue_goes_on():
    text = vtt("<v Ada Quill>Tax &amp; fees fell", "<v.loud Ada Quill>by &lt; 5%.</v>", "<v\xa0Bo>No.", "<v Bo>No.")
    text = text.replace("\n", " \n")
    assert spoken(caption_sentences(text)) == [("Ada Quill", "Tax & fees fell by < 5%."), ("Bo", "No."), ("Bo", "No.")]


@pytest.mark.parametrize(
    "cues",
    [
        [" \nWe<00:00:00.500><c> cut</c>", "We cut\n ", "We cut\ntaxes by", "taxes by\n ", "taxes by\nhalf."],
        ["We cut", "We cut taxes", "We cut taxes by half."],
        ["We\ncut", "We\ncut\ntaxes by", "cut\ntaxes by\nhalf."],
    ],
)
def test_rolling_captions_are_read_once(cues):
    assert spoken(caption_sentences(vtt(*cues))) == [("", "We cut taxes by half.")]


def test_a_folder_lists_all_that_it_refuses(write, numbered, tmp_path, capsys):
    write("debate.txt", numbered)
    write("deep/spanish.txt", SPANISH)
    write("slides.pptx", "PK")
    write(".hidden", "x")
    write("README.md", "About these files.")
    articles = [{"id": "a", "text": "Taxes fell. Crime rose."}, {"id": "b", "text": SPANISH}, {"id": "c", "text": ""}]
    write("news.jsonl", "\n".join(map(json.dumps, articles)))
    write("news.csv", "id,speaker,text\n1,Ada,Taxes fell. Crime rose.\n")
    reader = Reader(tmp_path)
    assert [(item.id, len(item.sentences)) for item in reader] == [(None, 8), ("1", 2), ("a", 2)]
    refused = [(item.file.rpartition("/")[2], item.row) for item in reader.refused]
    assert refused == [("spanish.txt", None), ("news.jsonl", 2), ("news.jsonl", 3), ("slides.pptx", None)]
    assert capsys.readouterr().err.count("refused: ") == 4
