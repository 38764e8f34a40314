"""`factsum score`: the summaries of a file against its justifications, both exactly as they stand."""

from collections.abc import Iterator, Mapping
from typing import Any

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.commands.read import files_and_rows
from factsum_ray.corpus.columns import USUAL_NAMES
from factsum_ray.corpus.formats import read_rows
from factsum_ray.corpus.languages import detect_language, get_language, metrics_for
from factsum_ray.corpus.reading import IN_MEMORY
from factsum_ray.corpus.record import SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.metrics import mean_scores

REFERENCE_NAMES = (*USUAL_NAMES["justification"], *USUAL_NAMES["headline"])


def score_source(source: Source, metric: str | None) -> dict[str, dict[str, float]]:
    triples = list(_triples(source))
    return mean_scores(metric or metrics_for({language for _, _, language in triples})[0], triples)


def _triples(source: Source) -> Iterator[tuple[str, str, str]]:
    for file, number, row in _rows(source):
        if "summary" not in row:
            raise FactsumError(f"{file}, row {number}: no summary column; its columns are {', '.join(row)}")
        reference = next((str(row[name]) for name in REFERENCE_NAMES if row.get(name)), "")
        if not reference.strip():
            progress.say(f"not scored: {SetAside(file, number, 'no justification', id=str(row.get('id') or ''))}")
            continue
        language = get_language(row["language"]).code if row.get("language") else detect_language(reference) or "en"
        yield reference, str(row["summary"] or ""), language


def _rows(source: Source) -> Iterator[tuple[str, int, Mapping[str, Any]]]:
    files, rows = files_and_rows(source)
    for file in files:
        for entry in read_rows(file):
            if isinstance(entry, SetAside):
                progress.say(f"not scored: {entry}")
            else:
                yield file.uri, *entry
    yield from ((IN_MEMORY, number, row) for number, row in enumerate(rows, 1))
