"""An extractive draft: the report's own sentences, chosen by the ranker's scores."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

DRAFT_WORDS = 75


def extractive_draft(row: Mapping[str, Any], allows: Callable[[str], bool], words: int | None = None) -> list[int]:
    room, chosen = words or DRAFT_WORDS, []
    for index in np.argsort(-np.asarray(row["score"]), kind="stable").tolist():
        if room > 0 and allows(row["sentences"][index]):
            chosen.append(index)
            room -= len(row["sentences"][index].split())
    return sorted(chosen)
