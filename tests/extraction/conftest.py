import random
import string

import pyarrow as pa
import pytest

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.record import RECORD_SCHEMA

TOPIC = "budget taxes schools wages senate voters prices rents bridges clinics farms police".split()  # noqa: SIM905
FILLER = "picnic violin garden meteor walrus teapot canoe lantern pepper glacier".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def make_records():
    def make(*rows):
        blank = dict.fromkeys(RECORD_SCHEMA.names, "") | {"language": "en", "split": "train"}
        return pa.Table.from_pylist([blank | row for row in rows], RECORD_SCHEMA)

    return make


@pytest.fixture(scope="session")
def make_corpus(make_records):
    """Reports of random words. The justification is the sentence that opens with "Records show"."""

    def sentence(draw, opening, vocabulary):
        return f"{opening} {' '.join(draw.choices(vocabulary, k=draw.randint(5, 16)))}."

    def make(count, seed=0):
        draw, rows = random.Random(seed), []
        for number in range(count):
            key = sentence(draw, "Records show", TOPIC)
            sentences = [
                key,
                *(sentence(draw, "The", draw.choice([TOPIC, FILLER])) for _ in range(draw.randint(7, 12))),
            ]
            draw.shuffle(sentences)
            claim = sentence(draw, "Says", TOPIC)
            rows.append({"id": str(number), "claim": claim, "report": " ".join(sentences), "justification": key})
        return make_records(*rows)

    return make


@pytest.fixture(scope="session")
def make_embedder(tmp_path_factory):
    """The folder of a tiny English sentence-transformers model with random weights."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
    from transformers import AutoConfig, AutoModel, BertTokenizer

    def make(architecture="bert", pooling="mean"):
        folder = tmp_path_factory.mktemp(architecture)
        letters = [*string.ascii_lowercase, *string.digits]
        tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", ".", *letters, *(f"##{letter}" for letter in letters)]
        tokens = list(dict.fromkeys([*tokens, *sorted(get_language("en").stop_words), *TOPIC, *FILLER]))
        BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(folder / "base")
        sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
        no_dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        config = AutoConfig.for_model(
            architecture, vocab_size=len(tokens), pad_token_id=1, initializer_range=0.2, **sizes, **no_dropout
        )
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder / "base")
        modules = [Transformer(str(folder / "base"), max_seq_length=150), Pooling(64, pooling)]
        SentenceTransformer(modules=modules, device="cpu").save(str(folder / "model"), create_model_card=False)
        return str(folder / "model")

    return make


@pytest.fixture(scope="session")
def embedder(make_embedder):
    return make_embedder()
