"""Which split a row belongs to."""

import hashlib
import re
from functools import lru_cache

from factsum_ray.corpus.inputs import TEXT, file_format, stem
from factsum_ray.corpus.words import words

_NAMES = {"train": "train", "training": "train", "test": "test", "oodtest": "oodtest"} | dict.fromkeys(
    ("validation", "valid", "val", "dev"), "validation"
)
_ENDING = re.compile(r"(?<![^\W\d_])(train|validation|dev|ood[-_]?test|test)(?:-\d+-of-\d+)?$")


def named_split(name: str) -> str:
    """The split that a `split` or `dataset` cell names, or ""."""
    return _NAMES.get("".join(words(name)), "")


@lru_cache(maxsize=64)
def file_split(file: str) -> str:
    """The split that the file's name ends in, or "". A text file's name gives no split: it names one report."""
    ending = _ENDING.search(stem(file).lower())
    return named_split(ending[1]) if ending and file_format(file) != TEXT else ""


def hashed_split(text: str) -> str:
    """A split by a hash of the words, 80/10/10. It depends neither on punctuation nor on the rest of the corpus."""
    digest = hashlib.sha256(" ".join(words(text)).encode()).digest()
    return {8: "validation", 9: "test"}.get(int.from_bytes(digest[:8]) % 10, "train")
