"""What people call a record's fields."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from anyascii import anyascii

from factsum_ray.config import DataSettings
from factsum_ray.corpus.record import Record
from factsum_ray.errors import FactsumError

# The first name that a row has wins.
_USUAL_NAMES = {
    "id": "id uid claim_id statement_id article_id doc_id",
    "claim": "claim statement claim_text claim_reviewed vyrok tvrzeni",
    "report": "report ruling_comments ruling_comment article article_text full_text text body content document "
    "explanation_html explanation oduvodneni clanek",
    "justification": "justification our_ruling short_explanation",
    "headline": "headline titulek",
    "abstract": "abstract highlights perex",
    "verdict": "verdict rating label veracity hodnoceni verdikt",
    "speaker": "speaker claimant recnik",
    "date": "date published date_published statement_date datum",
    "url": "url link",
    "language": "language lang jazyk",
    "origin": "origin",
    "split": "split dataset",
}
USUAL_NAMES = {field: tuple(names.split()) for field, names in _USUAL_NAMES.items()}
_RANKING_FIELDS = ("line", "speaker", "text", "score")
HEADER_NAMES = frozenset({"summary", "title"}.union(*USUAL_NAMES.values()))


@lru_cache(maxsize=1024)
def column_name(name: str) -> str:
    """One spelling for "Ruling Comments", "ruling-comments" and "rulingComments"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", anyascii(name))
    return "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def is_our_output(names: Collection[str]) -> bool:
    """Whether these columns include every field of a record or of a ranked sentence, spelt as we write it."""
    return any(all(field in names for field in fields) for fields in (Record.__annotations__, _RANKING_FIELDS))


class Cells(dict[str, Any]):
    """A row by `column_name`. `original` is the same row under the names that its input has."""

    def __init__(self, original: Mapping[str, Any]) -> None:
        super().__init__((spelt, value) for name, value in original.items() if (spelt := column_name(str(name))))
        if len(self) < len(original) and is_our_output(original):  # our `id` stands beside the input's `ID`
            self.update((name, value) for name, value in original.items() if name in self)
        self.original = original


def named_columns(settings: DataSettings) -> dict[str, str]:
    """The setting `data.columns`: the column that the user names for a field."""
    if unknown := settings.columns.keys() - USUAL_NAMES.keys():
        raise FactsumError(f"data.columns: no field '{min(unknown)}'; the fields are {', '.join(USUAL_NAMES)}")
    return {field: column_name(name) for field, name in settings.columns.items()}


def choose_columns(found: Collection[str], settings: DataSettings) -> dict[str, str]:
    """The column that holds each field. Of justification, headline and abstract, only the target is there."""
    named = named_columns(settings)
    free = set(found).difference(named.values())
    chosen = {field: name for field, names in USUAL_NAMES.items() for name in reversed(names) if name in free} | named
    if "title" in free and ("claim" not in chosen or settings.target == "headline"):
        chosen.setdefault("headline", "title")
    # `factsum read` prints every kind of target as `justification`.
    targets = (settings.target, "headline" if settings.target == "justification" else "justification")
    unused = {"justification", "headline", "abstract"} - {next((field for field in targets if field in chosen), "")}
    return {field: name for field, name in chosen.items() if field not in unused}
