"""Rebuilds the bundled classifier of reasons from the training split of the PolitiFact corpus."""

import argparse
from pathlib import Path

import numpy as np

from factsum_ray.config import DataSettings
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.reasons import reasons_of
from factsum_ray.corpus.record import SetAside
from factsum_ray.evaluate.leaning import BUNDLED, LANGUAGE, terms, train_leaning, truth_label


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the corpus's folder, or its training file")
    parser.add_argument("--out", type=Path, default=BUNDLED)
    options = parser.parse_args()
    examples, labels = [], []
    for record in read_records([options.data], DataSettings(language=LANGUAGE)):
        if isinstance(record, SetAside) or record["split"] != "train":
            continue
        label = truth_label(record["verdict"])
        if label is not None and (reasons := reasons_of(record["justification"], record["claim"], LANGUAGE)):
            examples.append(terms(reasons, record))
            labels.append(label)
    np.savez_compressed(options.out, allow_pickle=False, **train_leaning(examples, labels))
    print(f"learnt from {len(labels):,} justifications; wrote {options.out.stat().st_size:,} bytes to {options.out}")


if __name__ == "__main__":
    main()
