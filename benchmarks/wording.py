"""How much of the justification's wording a cut keeps, for each vectoriser, beside a random cut of as many words."""

import argparse
import json
from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa

from factsum_ray.config import DataSettings, ExtractSettings
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.record import RECORD_SCHEMA, SPLITS, SetAside
from factsum_ray.corpus.words import words
from factsum_ray.evaluate.intervals import bootstrap_interval
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.cut import apply_cut, count_scores, find_threshold
from factsum_ray.extraction.vectors import load_vectors

VECTORISERS = ["tfidf", "doc2vec", "static", "sbert"]
MEASURES = ["unigram_recall", "bigram_recall", "words_kept"]
SEED = 0


def read_labelled(path: str, split: str | None, reports: int | None) -> pa.Table:
    records = (record for record in read_records([path], DataSettings()) if not isinstance(record, SetAside))
    wanted = (record for record in records if record["justification"] and split in (None, record["split"]))
    table = pa.Table.from_pylist(list(islice(wanted, reports)), RECORD_SCHEMA)
    if not table.num_rows:
        raise SystemExit(f"{path} has no {split or 'usable'} rows with a justification")
    return table


def cut(analysed: pa.Table, settings: ExtractSettings) -> pa.Table:
    return apply_cut(analysed, find_threshold(count_scores(analysed), settings.percent), settings, SEED)


def wording_kept(table: pa.Table) -> np.ndarray:
    """The MEASURES of each report's kept sentences, in percent."""
    figures = []
    for row in table.select(["justification", "sentences", "kept"]).to_pylist():
        sentences = list(map(words, row["sentences"]))
        kept = [sentence for sentence, keep in zip(sentences, row["kept"], strict=True) if keep]
        target = words(row["justification"])
        unigrams = _recall(target, (word for sentence in kept for word in sentence))
        bigrams = _recall(pairwise(target), (pair for sentence in kept for pair in pairwise(sentence)))
        figures.append([unigrams, bigrams, sum(map(len, kept)) / sum(map(len, sentences))])
    return 100 * np.array(figures)


def _recall(wanted: Iterable[object], found: Iterable[object]) -> float:
    counts = Counter(wanted)
    return (counts & Counter(found)).total() / max(counts.total(), 1)


def _means(figures: np.ndarray) -> dict[str, float]:
    return dict(zip(MEASURES, figures.mean(axis=0).round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file or a folder")
    parser.add_argument("--vectors", nargs="*", choices=VECTORISERS, default=VECTORISERS)
    parser.add_argument("--model", default=ExtractSettings().model)
    parser.add_argument("--tuned", help="the folder of a tuned embedder, for one more row")
    parser.add_argument("--split", choices=SPLITS, default="validation")
    parser.add_argument("--percent", type=float, default=13.0)
    parser.add_argument("--reports", type=int, help="only the first so many")
    options = parser.parse_args()

    records = read_labelled(options.data, options.split, options.reports)
    models = dict.fromkeys(options.vectors, options.model) | ({"sbert-tuned": options.tuned} if options.tuned else {})
    results: dict[str, object] = {"reports": records.num_rows, "percent": options.percent}
    print("| vectors | words kept | unigrams: LOF, random, gain (95%) | bigrams: LOF, random, gain (95%) |")
    print("|---|---|---|---|")
    for name, model in models.items():
        settings = ExtractSettings(vectors=name, model=model, percent=options.percent)
        analysed = analyse(records, load_vectors(settings, SEED), settings.neighbours)
        if "no_cut" not in results:
            results["no_cut"] = _means(wording_kept(cut(analysed, ExtractSettings(percent=0))))
        by_lof = wording_kept(cut(analysed, settings))
        by_chance = wording_kept(cut(analysed, settings.model_copy(update={"cut": "random"})))
        lof, chance, gain = _means(by_lof), _means(by_chance), _means(by_lof - by_chance)
        bounds = dict(zip(MEASURES, bootstrap_interval(by_lof - by_chance, 1000, SEED).round(2).tolist(), strict=True))
        results[name] = {"lof": lof, "random": chance, "gain": gain, "gain_interval": bounds}
        cells = [f"{lof[key]}, {chance[key]}, {gain[key]:+} {tuple(bounds[key])}" for key in MEASURES[:2]]
        print(f"| {name} | {lof['words_kept']}% | {' | '.join(cells)} |", flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
