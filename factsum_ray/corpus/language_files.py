"""Fingerprints of the languages' files, so that editing one reruns the steps that read it."""

import hashlib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from factsum_ray.corpus.languages import get_language, languages
from factsum_ray.store.steps import fingerprint


def language_digests(names: Iterable[str]) -> dict[str, str]:
    files = [
        Path(str(import_module(f"factsum_ray.corpus.languages.{get_language(name).code}").__file__)) for name in names
    ]
    return {f"languages/{file.name}": hashlib.sha256(file.read_bytes()).hexdigest()[:16] for file in files}


def detection_digest() -> str:
    """Covers what tells the languages apart."""
    return fingerprint(
        {
            code: [sorted(language.stop_words), language.letters, sorted(language.aliases)]
            for code, language in languages().items()
        }
    )
