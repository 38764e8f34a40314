import pytest
import torch
import transformers

from factsum_ray.corpus.languages import get_language
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.entailment import EntailmentModel, label_places

WORDS = sorted(get_language("en").stop_words)


def save(folder, kind=transformers.BertForSequenceClassification, **settings):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *(f"##{c}" for c in "abcdefghijklmnoprstuvyz")]
    vocabulary += [letter for letter in "abcdefghijklmnoprstuvyz" if letter not in WORDS]
    transformers.BertTokenizer(vocab={word: id_ for id_, word in enumerate(vocabulary)}).save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(vocabulary), initializer_range=1.0, **sizes, **settings)
    kind(config).save_pretrained(folder)
    return str(folder)


def test_sorted_batches_give_what_the_pipeline_gives_pair_by_pair(tmp_path):
    folder = save(tmp_path, id2label={0: "neutral", 1: "contradiction", 2: "entailment"})
    pairs = [(" ".join(WORDS[: 7 * n % 20 + 1]), WORDS[n]) for n in range(20)] + [("a " * 900, "the")]
    plain = transformers.pipeline("text-classification", folder, top_k=None, device="cpu")
    model = EntailmentModel(folder)
    for (premise, sentence), found in zip(pairs, model.judge(pairs), strict=True):
        labels = plain({"text": premise, "text_pair": sentence}, truncation=True, max_length=512)
        chances = {label["label"]: label["score"] for label in labels}
        assert found.tolist() == pytest.approx([chances["entailment"], chances["neutral"]], abs=1e-3)
    assert (model.reads("en"), model.reads("cs")) == (True, False)


@pytest.mark.parametrize(
    ("labels", "places"),
    [
        ("ENTAILMENT NEUTRAL CONTRADICTION", (0, 1)),
        ("entailment not_entailment", (0, None)),
        ("unsupported supported", (1, None)),
        ("0 1", (1, None)),
        ("LABEL_0", (0, None)),
    ],
)
def test_labels_in_any_order(labels, places):
    assert label_places(dict(enumerate(labels.split()))) == places


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": transformers.BertModel}, "no trained classification head"),
        ({"num_labels": 3}, "do not say which one means entailment"),
        ({"id2label": {0: "NEGATIVE", 1: "POSITIVE"}}, "NEGATIVE, POSITIVE"),
    ],
)
def test_a_model_that_cannot_judge_entailment_is_refused(tmp_path, settings, cause):
    with pytest.raises(FactsumError, match=f"{cause}.*check.model=null"):
        EntailmentModel(save(tmp_path, **settings))
