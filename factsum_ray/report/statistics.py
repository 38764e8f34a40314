"""A corpus's statistics for report.html. They are counted for each shard and added up, in bounded memory."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.reasons import opens_with_claim
from factsum_ray.corpus.words import words
from factsum_ray.errors import FactsumError

TOKEN_BIN = 10
LOF_BIN = 0.001

_FORMAT = 1
_LAST_BIN = 2000
_MOST_KEYS = 2500  # in a counter. It exceeds the number of bins, so only rare words and rare verdicts are dropped
_SAMPLED_ROWS = 32  # of each shard, for the word counts
_WORD_LETTERS = range(3, 25)
_CONTRACTED_NOT = re.compile(r"n['’]t\b")  # or "don't" would count as "don"


@dataclass(frozen=True)
class CorpusStatistics:
    totals: Counter[str] = field(default_factory=Counter)
    splits: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[str] = field(default_factory=Counter)
    # Histograms, by the number of the bin.
    tokens_before: Counter[int] = field(default_factory=Counter)
    tokens_after: Counter[int] = field(default_factory=Counter)
    lof: Counter[int] = field(default_factory=Counter)
    # Estimated from a sample of the rows.
    kept_words: Counter[str] = field(default_factory=Counter)
    dropped_words: Counter[str] = field(default_factory=Counter)
    justification_words: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, prepared: pa.Table) -> "CorpusStatistics":
        if not prepared.num_rows:
            return cls()
        before, after = prepared["tokens_before"].to_numpy(), prepared["tokens_after"].to_numpy()
        kept = pc.list_flatten(prepared["kept"]).to_numpy()
        claims = prepared.filter(pc.field("claim") != "").select(["split", "justification", "claim", "language"])
        training = claims.filter(pc.field("split") == "train").drop_columns("split")
        totals = Counter(
            claims=len(claims),
            training_claims=len(training),
            claim_lines=sum(opens_with_claim(*row.values()) for row in training.to_pylist()),
            reports=prepared.num_rows,
            sentences=len(kept),
            kept_sentences=int(kept.sum()),
            tokens_before=int(before.sum()),
            tokens_after=int(after.sum()),
        )
        return cls() + cls(
            totals=totals,
            splits=Counter(prepared["split"].to_pylist()),
            verdicts=Counter(filter(None, prepared["verdict"].to_pylist())),
            tokens_before=_histogram(before, TOKEN_BIN),
            tokens_after=_histogram(after, TOKEN_BIN),
            lof=_histogram(pc.list_flatten(prepared["lof"]).to_numpy(), LOF_BIN),
            **_word_counts(prepared),
        )

    def __add__(self, other: "CorpusStatistics") -> "CorpusStatistics":
        sums = {name: counts + getattr(other, name) for name, counts in vars(self).items()}
        return CorpusStatistics(**{name: Counter(dict(sums[name].most_common(_MOST_KEYS))) for name in sums})

    def to_json(self) -> str:
        # Pairs, since a JSON object would turn the bins' numbers into text.
        counts = {name: sorted(counter.items()) for name, counter in vars(self).items()}
        return json.dumps({"format": _FORMAT, "counts": counts}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> "CorpusStatistics":
        stored = json.loads(text)
        if stored.get("format") != _FORMAT:
            raise FactsumError(f"corpus statistics have format {stored.get('format')}; this version reads {_FORMAT}")
        return cls(**{name: Counter(dict(pairs)) for name, pairs in stored["counts"].items()})


def _histogram(values: np.ndarray, width: float) -> Counter[int]:
    bins, counts = np.unique(np.clip(values // width, 0, _LAST_BIN).astype(int), return_counts=True)
    return Counter(dict(zip(bins.tolist(), counts.tolist(), strict=True)))


def _word_counts(prepared: pa.Table) -> dict[str, Any]:
    stride = max(1, prepared.num_rows // _SAMPLED_ROWS)
    sample = prepared.select(["sentences", "kept", "justification", "language"])[::stride].to_pylist()
    ignored = frozenset().union(*(get_language(code).stop_words for code in {row["language"] for row in sample}))
    sentences = [pair for row in sample for pair in zip(row["sentences"], row["kept"], strict=True)]

    def count(texts: list[str]) -> Counter[str]:
        found = Counter(words(_CONTRACTED_NOT.sub("", " ".join(texts))))
        content_words = (
            word for word in found if len(word) in _WORD_LETTERS and word.isalpha() and word not in ignored
        )
        return Counter({word: found[word] * stride for word in content_words})

    return {
        "kept_words": count([text for text, kept in sentences if kept]),
        "dropped_words": count([text for text, kept in sentences if not kept]),
        "justification_words": count([row["justification"] for row in sample]),
    }
