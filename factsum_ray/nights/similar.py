"""The stored index of claims: TF-IDF over lemmas. It needs no model, so it stays valid when the run changes."""

from collections.abc import Iterable, Mapping
from typing import Any
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from factsum_ray.corpus.languages import languages
from factsum_ray.corpus.words import lemmas, words

SHOWN = ("id", "claim", "verdict", "speaker", "date", "url")
INDEX = pa.schema([*((name, pa.string()) for name in ("key", "digest", *SHOWN)), ("terms", pa.list_(pa.int32()))])
TERM_BITS = 20
MOST_SIMILAR = 5
LEAST_SIMILARITY = 0.1
_ISO_DAY = r"^\d{4}-\d\d-\d\d$"


def index_rows(records: pa.Table) -> Iterable[dict[str, Any]]:
    """The rows of the index for these records, which need `key`, `digest`, `language` and the columns in `SHOWN`."""
    return (row | {"terms": _terms(row)} for batch in records.to_batches(1024) for row in batch.to_pylist())


class Searcher:
    def __init__(self, index: pa.Table) -> None:
        self.shown = index.select(SHOWN)
        terms = pc.list_flatten(index["terms"]).to_numpy()
        edges = np.append(0, pc.list_value_length(index["terms"]).to_numpy().cumsum())
        uses = np.bincount(terms, minlength=1 << TERM_BITS)
        self.weights = (np.log((1 + len(index)) / (1 + uses)) + 1).astype(np.float32)
        vectors = csr_array((self.weights[terms], terms, edges), shape=(len(index), 1 << TERM_BITS))
        self.norms = np.sqrt((vectors**2).sum(axis=1))
        self.by_term = vectors.T.tocsr()
        self.days = _days(index["date"])

    def earlier(self, record: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The most similar claims that are not dated after this one, each with its cosine. Never the record itself."""
        terms = _terms(record)
        query = self.weights[terms]
        products = csr_array(query[None]) @ self.by_term[terms]
        places = products.indices
        cosines = products.data / (self.norms[places] * np.linalg.norm(query))
        last_day = _days(pa.array([record["date"]]))[0] or np.inf
        usable = np.flatnonzero((cosines >= LEAST_SIMILARITY) & (self.days[places] <= last_day))
        found: dict[tuple[str, str], dict[str, Any]] = {}
        for hit in usable[np.argsort(-cosines[usable], kind="stable")]:
            row = self.shown.slice(places[hit], 1).to_pylist()[0]
            # One fact-check can be both in a run's corpus and in a source, under two ids.
            if row["id"] != record["id"] and (same := (row["claim"], row["date"])) != (record["claim"], record["date"]):
                found.setdefault(same, row | {"similarity": round(float(cosines[hit]), 3)})
            if len(found) == MOST_SIMILAR:
                break
        return list(found.values())


def _terms(record: Mapping[str, Any]) -> list[int]:
    claim, language = record["claim"], record["language"]
    found = lemmas(claim, language) if language in languages() else words(claim)
    return sorted({crc32(term.encode()) % (1 << TERM_BITS) for term in found})


def _days(dates: pa.Array) -> np.ndarray:
    """The dates as numbers such as 20240325, with 0 for one that is not in ISO form."""
    known = pc.if_else(pc.match_substring_regex(dates, _ISO_DAY), dates, "0")
    return pc.replace_substring(known, "-", "").cast(pa.int32()).to_numpy()
