"""Why a sentence scored high: the inputs that raised its score most, in words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from factsum_ray.worthiness.features import topics
from factsum_ray.worthiness.lexicons import WORDING

MOST_REASONS = 4
LEAST_CONTRIBUTION = 0.02  # to the log-odds
MEANING = "meaning"  # every dimension of a vector

_NEIGHBOURS, _DENSE = "stands among other claims", "long or densely worded"
_PHRASES = {
    "names": "names people, places or bodies",
    "numbers": "gives a number",
    "past tense": "says what happened",
    "comparison": "makes a comparison",
    "nouns": "rich in nouns",
    "subjectivity": "passes a judgement",
    "positive": "positive in tone",
    "negative": "negative in tone",
    "intensity": "emotional",
    "topics": "contested topic",
    "rare terms": "uses technical terms",
    "compounds": "uses technical terms",
    "amount": "gives an amount",
    "time": "gives a time",
    "change": "describes a change",
    "absolute": "speaks in absolutes",
    "negation": "denies something",
    "attribution": "reports someone's words",
    "record": "cites someone's record",
    "third person": "speaks of others",
    MEANING: "resembles claims that were checked",
    **dict.fromkeys(("length", "ARI", "LIX"), _DENSE),
    **dict.fromkeys(("previous", "next", "passage"), _NEIGHBOURS),
}


def reasons(text: str, names: Sequence[str], contributions: np.ndarray, above_usual: np.ndarray) -> list[str]:
    """Phrases for the features that raised the score most. The absence of a feature is never given as a reason."""
    totals: Counter[str] = Counter()
    for name, contribution, is_above in zip(names, contributions.tolist(), above_usual, strict=True):
        if name == MEANING or (is_above and name in _PHRASES):
            totals[_PHRASES[name] + _evidence(name, text)] += contribution
    return [phrase for phrase, total in totals.most_common(MOST_REASONS) if total >= LEAST_CONTRIBUTION]


def _evidence(name: str, text: str) -> str:
    if name == "topics":
        return f": {', '.join(topics(text))}"
    found = name in WORDING and WORDING[name].search(text.lower())
    return f": “{found[0]}”" if found else ""
