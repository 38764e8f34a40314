"""What a night needs to know of a run's own corpus. It is read once, when the run is first pinned."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray.corpus.record import is_reviewed
from factsum_ray.corpus.words import words
from factsum_ray.nights.pins import run_id
from factsum_ray.nights.similar import SHOWN, index_rows
from factsum_ray.store.ledger import Ledger
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run

_TEXTS = ("claim", "report", "justification")
_LEARNT_FROM = ("train", "validation")  # validation rows decide which checkpoint is kept


class Learnt:
    """Hashes of the texts that a run learnt from. Not of ids, since two sources give one fact-check different ids."""

    def __init__(self, run: Run, state: Location, index: Ledger) -> None:
        """Also puts the run's claims into the index."""
        file = state / "learnt-1" / f"{run_id(run)}.parquet"
        if not file.exists():
            hashes, claims = [], []
            for shard in run.step("read").children():
                if shard.name.endswith(".parquet") and not shard.name.startswith("."):
                    records = shard.read_table()
                    learnt = records.filter(pc.field("split").isin(_LEARNT_FROM)).select(_TEXTS)
                    hashes.append(
                        pa.array([key for row in learnt.to_pylist() for key in _text_hashes(row)], pa.uint64())
                    )
                    claims.append(records.filter(pc.field("claim") != "").select([*SHOWN, "language"]))
            rows = index_rows(pa.concat_tables(claims))
            index.commit(row | {"key": f".run/{row['id']}", "digest": ""} for row in rows)
            file.write_table(pa.table({"mark": pa.concat_arrays(hashes)}))
        self.hashes = set(file.read_table()["mark"].to_pylist())

    def is_held_out(self, record: Mapping[str, Any]) -> bool:
        """Whether a person wrote its justification, and the run has seen no part of it."""
        by_a_person = bool(record["justification"]) and not is_reviewed(record)
        return by_a_person and self.hashes.isdisjoint(_text_hashes(record))


def _text_hashes(record: Mapping[str, Any]) -> list[int]:
    texts = (" ".join(words(record[field])) for field in _TEXTS)
    return [int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) for text in texts if text]
