"""Splits reports into sentences and compares those with each other."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.extract.vectors import Passage, SentenceVectors, cosines

# Comparing all pairs is quadratic, so a report with more sentences is taken in equal passages of at most this many.
PASSAGE_SENTENCES = 1000
REPORTS_AT_ONCE = 512


class ComparedReport(NamedTuple):
    sentences: list[str]
    cosines: Iterator[np.ndarray]  # a matrix a passage, whose last row and column are the query's; read it at once


def compare_sentences(records: pa.Table, query_column: str, vectors: SentenceVectors) -> Iterator[ComparedReport]:
    for start in range(0, records.num_rows, REPORTS_AT_ONCE):
        rows = records.slice(start, REPORTS_AT_ONCE).select(["report", query_column, "language"]).to_pylist()
        reports = [split_sentences(row["report"], row["language"]) for row in rows]
        passages = [
            [Passage(part, row[query_column], row["language"]) for part in _equal_parts(sentences)]
            for sentences, row in zip(reports, rows, strict=True)
        ]
        matrices = map(cosines, vectors.embed([passage for own in passages for passage in own]))
        for sentences, own in zip(reports, passages, strict=True):
            yield ComparedReport(sentences, islice(matrices, len(own)))


def _equal_parts(sentences: list[str]) -> list[list[str]]:
    total = len(sentences)
    parts = -(-total // PASSAGE_SENTENCES)
    return [sentences[total * part // parts : total * (part + 1) // parts] for part in range(parts)]
