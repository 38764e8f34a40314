"""Every publisher's ratings on one scale. Each language's file lists its publishers' labels."""

from functools import cache

from anyascii import anyascii

from factsum_ray.corpus.languages import languages
from factsum_ray.corpus.words import words

VERDICTS = ("true", "mostly true", "half true", "mostly false", "false", "unverifiable")


def normalise_verdict(verdict: str | None) -> str:
    """One of `VERDICTS`, or "" for an absent or unknown label. Case, accents, spaces and hyphens do not matter."""
    return _scale().get(_spelling(verdict or ""), "")


def is_false(verdict: str | None) -> bool:
    """Whether the publisher rejected the claim: false or mostly false."""
    return normalise_verdict(verdict) in {"false", "mostly false"}


def _spelling(label: str) -> str:
    return "".join(words(anyascii(label)))


@cache
def _scale() -> dict[str, str]:
    return {
        _spelling(label): verdict for language in languages().values() for label, verdict in language.verdicts.items()
    }
