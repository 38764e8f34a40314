"""`factsum extract` and `summarize`: a finished run's models, or the bundled ranker, applied to new reports."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import Place, Source
from factsum_ray.commands.read import records_of
from factsum_ray.config import ExtractSettings, Recipe
from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.record import RECORD_SCHEMA
from factsum_ray.evaluate.checkers import load_checkers
from factsum_ray.evaluate.results import result_rows
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.cut import ScoreCounts, apply_cut, count_scores, find_threshold
from factsum_ray.extraction.ranker import Ranker, bundled_ranker
from factsum_ray.extraction.vectors import SentenceVectors, load_vectors
from factsum_ray.store.runs import MODEL, RANKER, TOKENIZER, Run
from factsum_ray.writers.selection import add_summaries

ROWS_AT_ONCE, GPU_ROWS_AT_ONCE = 64, 1024
# The rest of a run's settings are built into its threshold and its models.
OPEN_IN_A_RUN = ("data.", "decode.", "extract.precision", "seed")
OPEN_WITHOUT_A_RUN = ("data.", "extract.", "decode.verdict", "seed")


def extract_rows(source: Source, settings: Iterable[str], run: Place | Run | None) -> Iterator[dict[str, Any]]:
    if run is None:
        tables = _ranked_alone(source, Recipe().override(settings, only=OPEN_WITHOUT_A_RUN))
    else:
        run, recipe = open_run(run, settings)
        tables = map(load_ranking(run, recipe), _tables(source, recipe, ROWS_AT_ONCE))
    return (row for table in tables for row in result_rows(table))


def summary_rows(source: Source, settings: Iterable[str], run: Place | Run | None) -> Iterator[dict[str, Any]]:
    tables: Iterator[pa.Table]
    if run is None:
        # The bundled ranker learnt from static vectors, which also need no model to be loaded.
        recipe = Recipe().override(["extract.vectors=static", *settings], only=OPEN_WITHOUT_A_RUN)
        tables = (add_summaries(table, recipe, None, load_checkers(recipe)) for table in _ranked_alone(source, recipe))
    else:
        run, recipe = open_run(run, settings)
        tables = map(load_summarising(run, recipe), _tables(source, recipe, rows_at_once()))
    return (row for table in tables for row in result_rows(table))


def open_run(run: Place | Run, settings: Iterable[str]) -> tuple[Run, Recipe]:
    run = run if isinstance(run, Run) else Run.open(run)
    # New files have their own columns, and a model that learnt one language is given no other.
    languages = run.manifest["languages"]
    own_data = ["data.columns={}", f"data.language={languages[0] if len(languages) == 1 else 'null'}"]
    return run, run.recipe.override([*own_data, *settings], only=OPEN_IN_A_RUN)


def _tables(source: Source, recipe: Recipe, rows: int) -> Iterator[pa.Table]:
    records = records_of(source, recipe.data)
    with progress.meter("reports") as meter:
        for part in iter(lambda: list(islice(records, rows)), []):
            yield pa.Table.from_pylist(part, RECORD_SCHEMA)
            meter.advance(len(part))


def _ranked_alone(source: Source, recipe: Recipe) -> Iterator[pa.Table]:
    settings = recipe.extract

    @cache
    def vectors(language: str) -> SentenceVectors:
        model = get_language(language).embedder if settings.model == ExtractSettings().model else settings.model
        return load_vectors(settings.model_copy(update={"model": model}), recipe.seed)

    def analyse_by_language(records: pa.Table) -> pa.Table:
        places: dict[str, list[int]] = {}
        for place, language in enumerate(records["language"].to_pylist()):
            places.setdefault(language, []).append(place)
        parts = [analyse(records.take(own), vectors(language), settings.neighbours) for language, own in places.items()]
        return pa.concat_tables(parts).take(_inverse([place for own in places.values() for place in own]))

    analysed = [analyse_by_language(records) for records in _tables(source, recipe, ROWS_AT_ONCE)]
    threshold = find_threshold(sum(map(count_scores, analysed), ScoreCounts()), settings.percent)
    return (bundled_ranker().score(apply_cut(table, threshold, settings, recipe.seed)) for table in analysed)


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def load_ranking(run: Run, recipe: Recipe) -> Callable[[pa.Table], pa.Table]:
    """From records to their sentences, cut at the run's threshold and ranked."""
    settings = recipe.extract.model_copy(update={"model": run.embedder})
    ranker = Ranker.from_bytes(run.step("ranker", RANKER).read_bytes())
    vectors = cache(lambda: load_vectors(settings, recipe.seed))  # after reading, so that bad input fails at once

    def rank(records: pa.Table) -> pa.Table:
        analysed = analyse(records, vectors(), settings.neighbours)
        return ranker.score(apply_cut(analysed, run.manifest["threshold"], settings, recipe.seed))

    return rank


def load_summarising(run: Run, recipe: Recipe) -> Callable[[pa.Table], pa.Table]:
    """From records to their summaries, with all of the run's models."""
    from factsum_ray.seq2seq.prompts import add_prompts
    from factsum_ray.seq2seq.vocabulary import Vocabulary
    from factsum_ray.writers.trained import Writer

    vocabulary = Vocabulary.load(run.step("tokenizer", TOKENIZER))
    writer = Writer(run.step("train", MODEL).uri, vocabulary, recipe, run.manifest["training"]["median_target_tokens"])
    rank = load_ranking(run, recipe)

    def summarise(records: pa.Table) -> pa.Table:
        decoded = writer.add_candidates(add_prompts(rank(records), vocabulary, recipe.prompt))
        return add_summaries(decoded, recipe, run.manifest["target_words"], load_checkers(recipe))

    return summarise


def rows_at_once() -> int:
    from factsum_ray.hardware import pick_device

    return GPU_ROWS_AT_ONCE if pick_device().type == "cuda" else ROWS_AT_ONCE
