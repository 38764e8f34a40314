"""Triplets that teach an embedder which sentences matter (the thesis's Algorithm 1)."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.corpus.words import words
from factsum_ray.extraction.cosines import compare_sentences
from factsum_ray.extraction.documents import SentenceVectors
from factsum_ray.extraction.seeding import text_random

TRIPLET_SCHEMA = pa.schema([(role, pa.string()) for role in ("anchor", "positive", "negative")])
MIN_WORDS = 5
POSITIVES = NEGATIVES = 3


def mine_triplets(records: pa.Table, vectors: SentenceVectors, seed: int) -> pa.Table:
    """Three triplets for each report that has a justification and enough distinct sentences, whatever its split."""
    triplets = []
    labelled = records.filter(pc.not_equal(records["justification"], ""))
    for sentences, cosines in compare_sentences(labelled, "justification", vectors):
        likeness = dict(zip(sentences, cosines[-1, :-1].tolist(), strict=True))
        ranked = sorted((text for text in likeness if len(words(text)) >= MIN_WORDS), key=lambda text: -likeness[text])
        if len(ranked) >= POSITIVES + NEGATIVES:
            triplets += _draw(ranked[:POSITIVES], ranked[-NEGATIVES:], text_random(" ".join(sentences), seed))
    return pa.Table.from_pylist(triplets, TRIPLET_SCHEMA)


def _draw(positives: list[str], negatives: list[str], random: np.random.Generator) -> list[dict[str, str]]:
    return [
        {
            "anchor": anchor,
            "positive": positives[(place + random.integers(1, POSITIVES)) % POSITIVES],
            "negative": negatives[random.integers(NEGATIVES)],
        }
        for place, anchor in enumerate(positives)
    ]
