"""Rebuilds the bundled ranker from the training split of the PolitiFact corpus."""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

from factsum_ray.config import DataSettings, ExtractSettings
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.record import RECORD_SCHEMA, SetAside
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.ranker import BUNDLED, train_ranker
from factsum_ray.extraction.vectors import load_vectors

SEED = 0
SHARD_ROWS = 500
SAMPLE_SENTENCES = 500_000  # the whole split


def analysed_shards(data: str) -> Iterator[pa.Table]:
    settings = ExtractSettings(vectors="static")
    vectors = load_vectors(settings, SEED)
    records = read_records([data], DataSettings())
    training = (record for record in records if not isinstance(record, SetAside) and record["split"] == "train")
    while shard := list(islice(training, SHARD_ROWS)):
        yield analyse(pa.Table.from_pylist(shard, RECORD_SCHEMA), vectors, settings.neighbours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the corpus's folder, or its training file")
    parser.add_argument("--out", type=Path, default=BUNDLED)
    options = parser.parse_args()
    size = options.out.write_bytes(train_ranker(analysed_shards(options.data), SEED, SAMPLE_SENTENCES).to_bytes())
    print(f"wrote {size:,} bytes to {options.out}")


if __name__ == "__main__":
    main()
