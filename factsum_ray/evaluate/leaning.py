"""Which way reasons lean: a TF-IDF logistic regression that tells the reasons for true claims from those for false.

The bundled weights were learnt from PolitiFact's justifications by scripts/build_leaning.py, so they read English only.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.verdicts import normalise_verdict
from factsum_ray.corpus.words import words

BUNDLED = Path(__file__).with_name("leaning.npz")
LANGUAGE = "en"

_IS_TRUE = {"true": True, "mostly true": True, "mostly false": False, "false": False}
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w*")
_LEAST_TEXTS = 5  # that a term must occur in


def truth_label(verdict: str | None) -> bool | None:
    """True for a true or mostly true claim, False for a false or mostly false one, and None for any other."""
    return _IS_TRUE.get(normalise_verdict(verdict))


def leaning(reasons: str, record: Mapping[str, Any]) -> float | None:
    """The chance, from 0 to 1, that these are the reasons for a true claim; None in a language other than English."""
    if record["language"] != LANGUAGE:
        return None
    weights, bias = _bundled()
    known = [weights[term] for term in terms(reasons, record) if term in weights]
    length = math.hypot(*(rarity for rarity, _ in known)) or 1
    return 1 / (1 + math.exp(-bias - sum(rarity * weight for rarity, weight in known) / length))


def terms(reasons: str, record: Mapping[str, Any]) -> list[str]:
    """The distinct words and word pairs, without names and the claim's words: topic and party must not decide."""
    hidden = set(words(" ".join([record["claim"], record.get("speaker") or "", *_NAME.findall(reasons)])))
    kept = ["_" if word in hidden else word for word in words(folded(reasons).replace("n't", " not"))]
    return sorted({*kept, *map(" ".join, pairwise(kept))})


def train_leaning(examples: Sequence[list[str]], labels: Sequence[bool]) -> dict[str, np.ndarray]:
    """The arrays of `BUNDLED`, learnt from each example's `terms`."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    tfidf = TfidfVectorizer(analyzer=list, min_df=_LEAST_TEXTS)
    model = LogisticRegression(C=4, class_weight="balanced", max_iter=1000).fit(tfidf.fit_transform(examples), labels)
    return {
        "terms": tfidf.get_feature_names_out().astype(str),
        "rarities": tfidf.idf_.astype(np.float16),
        "weights": model.coef_[0].astype(np.float16),
        "bias": model.intercept_,
    }


@cache
def _bundled() -> tuple[dict[str, tuple[float, float]], float]:
    """Each term's inverse document frequency and weight, and the bias."""
    with np.load(BUNDLED) as arrays:
        pairs = zip(arrays["rarities"].tolist(), arrays["weights"].tolist(), strict=True)
        return dict(zip(arrays["terms"].tolist(), pairs, strict=True)), arrays["bias"].item()
