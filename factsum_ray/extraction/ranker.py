"""Scores each sentence by how much of its wording the justification's reasons are likely to repeat.

One network judges each term (a word or a pair of words), and a second each sentence, from its terms and its features.
Both read a lexicon of how the terms fared in training. There is such a model for each fold of the training reports.
"""

import heapq
import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.reasons import reasons_of
from factsum_ray.corpus.words import words
from factsum_ray.errors import FactsumError
from factsum_ray.extraction.columns import list_column, with_column
from factsum_ray.extraction.features import ReportFeatures, analysed_rows, neighbours, report_features
from factsum_ray.extraction.network import Network, fit_network
from factsum_ray.extraction.seeding import text_seed
from factsum_ray.extraction.terms import look_up

FORMAT = 2  # format 1 has no cues among its features
BUNDLED = Path(__file__).with_name("ranker.npz")
BUNDLED_NO_CLAIM = BUNDLED.with_name("ranker_no_claim.npz")  # learnt from whole justifications
EXTRA_WORDS = 8  # added to a sentence's length, so that a fragment cannot score high
WORDING_WEIGHT = 0.75  # in a fact-check's targets, against 1 for a repeated fact
FOLDS = 2
SAMPLE_SENTENCES = 120_000  # more gains nothing measurable
SAMPLE_TERMS = 200_000
LEXICON_TERMS = 60_000
PRIOR_REPORTS = 200  # with this many training reports, a ranker and the bundled one have an equal say
ENOUGH_REPORTS = 2000  # from this many on, the bundled one has none


class Example(NamedTuple):
    report: ReportFeatures
    repeated: np.ndarray  # for each term: does the justification have it?
    targets: np.ndarray  # for each sentence

    def tallies(self) -> np.ndarray:
        """What this report adds to the lexicon, for each of its terms."""
        terms = self.report.terms
        advantage = terms.sum_by_term(self.targets - self.targets.mean()) / np.bincount(terms.term)
        return np.array([np.ones(len(advantage)), self.repeated, advantage], np.float32).T


@dataclass(frozen=True)
class Model:
    # For each of the lexicon's terms: the reports that have it, those whose justification repeats it, and the summed
    # advantage of its sentences over the others. The last row, of zeros, stands for every other term.
    tallies: np.ndarray
    of_terms: Network
    of_sentences: Network

    def __call__(self, report: ReportFeatures, entries: np.ndarray) -> np.ndarray:
        inputs = _term_inputs(report, self.tallies[entries])
        return self.of_sentences(_sentence_inputs(report, inputs, self.of_terms))


@dataclass(frozen=True)
class Ranker:
    lexicon: np.ndarray  # sorted term codes
    fold_starts: np.ndarray  # the lowest key of each fold but the first
    seed: int
    models: list[Model]  # each has seen every fold but its own
    format: int = FORMAT
    prior: "Ranker | None" = None  # the bundled ranker, kept by one that learnt from few fact-checks
    prior_share: float = 0.0  # of the score
    no_claim: "Ranker | None" = None  # scores the rows with no claim, whose drafts have no claim line; never stored

    def score(self, table: pa.Table, out_of_fold: bool = False) -> pa.Table:
        """Adds `score`. With `out_of_fold`, a row of the training split is scored by a model that did not see it."""
        scores = [self._score(row, out_of_fold and row["split"] == "train") for row in analysed_rows(table)]
        return with_column(table, "score", list_column(scores, np.float32))

    def _score(self, row: dict[str, Any], out_of_fold: bool) -> np.ndarray:
        if not row["sentences"]:
            return np.empty(0)
        if self.no_claim and not row["claim"]:
            return self.no_claim._score(row, out_of_fold)
        report = report_features(row, with_cues=self.format > 1)
        scores = self._mean_score(report, row["report"], out_of_fold)
        if self.prior:
            scores += self.prior_share * (self.prior._mean_score(report, row["report"], out_of_fold) - scores)
        return scores

    def _mean_score(self, report: ReportFeatures, text: str, out_of_fold: bool) -> np.ndarray:
        models = self.models
        if out_of_fold:
            models = [models[np.searchsorted(self.fold_starts, text_seed(text, self.seed), side="right")]]
        entries = look_up(self.lexicon, report.terms.codes)
        return np.mean([model(report, entries) for model in models], axis=0)

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"lexicon": self.lexicon, "fold_starts": self.fold_starts, "seed": str(self.seed)}
        for fold, model in enumerate(self.models):
            arrays[f"{fold}.tallies"] = model.tallies.T.copy()  # by column, which compresses better
            for name, network in (("terms", model.of_terms), ("sentences", model.of_sentences)):
                parts = [network.low, network.high, *network.layers]
                arrays |= {f"{fold}.{name}.{index}": part for index, part in enumerate(parts)}
        if self.prior:  # a copy, so that a run scores the same after the bundled ranker changes
            arrays |= {"prior": np.frombuffer(self.prior.to_bytes(), np.uint8), "prior_share": self.prior_share}
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, format=self.format, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ranker":
        def network(prefix: str) -> Network:
            low, high, *layers = (arrays[name] for name in sorted(arrays) if name.startswith(prefix))
            return Network(low, high, layers)

        try:
            arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
            if arrays["format"] not in (1, FORMAT):
                raise FactsumError(f"the ranker has format {arrays['format']}, not {FORMAT}: train it again")
            models = [
                Model(arrays[f"{fold}.tallies"].T.copy(), network(f"{fold}.terms."), network(f"{fold}.sentences."))
                for fold in range(len(arrays["fold_starts"]) + 1)
            ]
            ranker = cls(arrays["lexicon"], arrays["fold_starts"], int(arrays["seed"]), models, int(arrays["format"]))
            if "prior" not in arrays:
                return ranker
            return replace(
                ranker, prior=cls.from_bytes(arrays["prior"].tobytes()), prior_share=float(arrays["prior_share"])
            )
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise FactsumError(f"the ranker's file is damaged: {error}") from None


@cache
def bundled_ranker() -> Ranker:
    return replace(Ranker.from_bytes(BUNDLED.read_bytes()), no_claim=Ranker.from_bytes(BUNDLED_NO_CLAIM.read_bytes()))


def train_ranker(tables: Iterable[pa.Table], seed: int, sample_sentences: int = SAMPLE_SENTENCES) -> Ranker:
    """Learns from a sample of these analysed rows, the same in whichever order and shards they come."""
    sample = _sample(tables, seed, sample_sentences)
    if len(sample) < FOLDS:
        raise FactsumError(f"the ranker needs {FOLDS} training reports with a justification, and has {len(sample)}")
    keys = np.array(sorted(sample))
    fact_checks = 2 * sum(bool(row["claim"]) for row in sample.values()) > len(sample)
    examples = [_example(sample.pop(key)) for key in keys]
    codes, counts = np.unique(np.concatenate([example.report.terms.codes for example in examples]), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:LEXICON_TERMS]
    lexicon = np.sort(codes[commonest[counts[commonest] > 2]])
    folds = np.arange(len(keys)) * FOLDS // len(keys)
    models = [
        _fit_model([examples[index] for index in np.flatnonzero(folds != fold)], lexicon, text_seed(str(fold), seed))
        for fold in range(FOLDS)
    ]
    ranker = Ranker(lexicon, keys[np.searchsorted(folds, range(1, FOLDS))], seed, models)
    if not fact_checks or len(keys) >= ENOUGH_REPORTS:
        return ranker
    return replace(ranker, prior=bundled_ranker(), prior_share=PRIOR_REPORTS / (PRIOR_REPORTS + len(keys)))


def _sample(tables: Iterable[pa.Table], seed: int, room: int) -> dict[int, dict[str, Any]]:
    """The rows of lowest key, a hash of the report, that have about `room` sentences between them."""
    rows: dict[int, dict[str, Any]] = {}
    negated_keys: list[int] = []
    ceiling = 2**32
    for table in tables:
        for row in analysed_rows(table):
            key = text_seed(row["report"], seed)
            if key >= ceiling or not (row["justification"] and any(map(words, row["sentences"]))):
                continue
            # Copied, or a few sampled rows would keep every shard's arrays alive.
            row |= {"lof": row["lof"].copy(), "features": row["features"].copy()}
            if key in rows:
                rows[key] = min(rows[key], row, key=lambda twin: (twin["justification"], twin["claim"], twin["id"]))
                continue
            rows[key] = row
            heapq.heappush(negated_keys, -key)
            room -= len(row["sentences"])
            while room < 0 and len(rows) > FOLDS:
                ceiling = -heapq.heappop(negated_keys)
                room += len(rows.pop(ceiling)["sentences"])
    return rows


def _example(row: dict[str, Any]) -> Example:
    report = report_features(row, with_cues=True)
    terms = report.terms
    counts = terms.count_in(reasons_of(row["justification"], row["claim"], row["language"]))
    matches = terms.matches(counts)
    if row["claim"]:
        # Common words and the claim's own match any justification. Its facts are in the other words.
        known = terms.is_pair | terms.is_one_of(get_language(row["language"]).stop_words)
        known |= terms.count_in(f"{row['claim']} {row['speaker']}") > 0
        facts = terms.sum_by_sentence((~known & (counts > 0)) / np.sqrt(np.bincount(terms.term)))
        matches = WORDING_WEIGHT * matches + facts
    return Example(report, counts > 0, matches / (terms.lengths + EXTRA_WORDS))


def _fit_model(examples: list[Example], lexicon: np.ndarray, seed: int) -> Model:
    entries = [look_up(lexicon, example.report.terms.codes) for example in examples]
    tallies = np.zeros((len(lexicon) + 1, 3), np.float32)
    for example, own in zip(examples, entries, strict=True):
        tallies[own] += example.tallies()
    tallies[-1] = 0

    def term_inputs(index: int) -> np.ndarray:
        # Without the report's own part, which would give its answers away.
        others = tallies[entries[index]] - examples[index].tallies() * (entries[index] >= 0)[:, None]
        return _term_inputs(examples[index].report, others)

    stride = 1 + sum(map(len, entries)) // SAMPLE_TERMS  # terms are in the order of their hashes
    inputs = np.concatenate([term_inputs(index)[::stride].copy() for index in range(len(examples))])
    repeated = np.concatenate([example.repeated[::stride] for example in examples])
    of_terms = fit_network(inputs, repeated, (32,), 4, seed)
    inputs = np.concatenate(
        [_sentence_inputs(example.report, term_inputs(index), of_terms) for index, example in enumerate(examples)]
    )
    of_sentences = fit_network(inputs, np.concatenate([example.targets for example in examples]), (64,), 8, seed)
    return Model((tallies * 16).round() / 16, of_terms, of_sentences)


def _term_inputs(report: ReportFeatures, tallies: np.ndarray) -> np.ndarray:
    reports, repeats, advantage = tallies.T
    usual = np.where(report.terms.is_pair, 0.05, 0.15)
    learnt = [np.log1p(reports), np.log((repeats + 20 * usual) / (reports + 20)), advantage / (reports + 50)]
    return np.concatenate([report.of_terms.T, learnt], dtype=np.float32).T


def _sentence_inputs(report: ReportFeatures, term_inputs: np.ndarray, of_terms: Network) -> np.ndarray:
    terms = report.terms
    chance, advantage, is_pair = of_terms(term_inputs), term_inputs[:, -1], terms.is_pair
    columns = []
    for values in (chance * is_pair, chance * ~is_pair, advantage * is_pair, advantage * ~is_pair):
        mean = terms.sum_by_sentence(values) / (terms.lengths + 4)
        columns += [mean, mean - mean.max(), mean - mean.mean(), *neighbours(mean)]
    return np.concatenate([report.of_sentences.T, columns], dtype=np.float32).T
