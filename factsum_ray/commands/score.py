"""`factsum score`: the summaries of a file against its justifications, both exactly as they stand."""

from collections.abc import Iterator, Mapping
from typing import Any

from factsum_ray import progress
from factsum_ray.arguments import Source
from factsum_ray.corpus.columns import USUAL_NAMES
from factsum_ray.corpus.languages import detect_language, get_language
from factsum_ray.corpus.reading import source_rows
from factsum_ray.corpus.record import SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.metrics import default_metrics, mean_scores
from factsum_ray.store.column_types import json_value

REFERENCE_NAMES = (*USUAL_NAMES["justification"], *USUAL_NAMES["headline"])


def score_source(source: Source, metric: str | None) -> dict[str, dict[str, float]]:
    rows = list(_scored_texts(source))
    languages, has_claims = {language for _, _, language, _ in rows}, any(claim for *_, claim in rows)
    return mean_scores(metric or default_metrics(languages, has_claims)[0], rows)


def score_table(scores: Mapping[str, Mapping[str, float]]) -> list[dict[str, Any]]:
    """The scores with a row for each measure."""
    return [{"measure": measure, **values} for measure, values in scores.items()]


def _scored_texts(source: Source) -> Iterator[tuple[str, str, str, str]]:
    """Each row's reference, summary, language and claim."""
    for file, entry in source_rows(source):
        if isinstance(entry, SetAside):
            progress.say(f"not scored: {entry}")
            continue
        number, row = entry[0], json_value(entry[1])
        if "summary" not in row:
            raise FactsumError(f"{file}, row {number}: no summary column; its columns are {', '.join(row)}")
        reference = next((str(row[name]) for name in REFERENCE_NAMES if row.get(name)), "")
        if not reference.strip():
            progress.say(f"not scored: {SetAside(file, number, 'no justification', id=str(row.get('id') or ''))}")
            continue
        language = get_language(row["language"]).code if row.get("language") else detect_language(reference) or "en"
        claim = next((str(row[name]) for name in USUAL_NAMES["claim"] if row.get(name)), "")
        yield reference, str(row["summary"] or ""), language, claim
