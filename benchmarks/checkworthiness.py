"""Check-worthiness tables: each training debate left out in turn, and with --test the held-out transcripts."""

import argparse
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from factsum_ray.commands.evaluate_ranking import MEASURES, measure_order
from factsum_ray.corpus.languages import get_language
from factsum_ray.evaluate.intervals import bootstrap_interval
from factsum_ray.transcripts.reader import Reader
from factsum_ray.transcripts.transcript import Transcript
from factsum_ray.worthiness.inference import describe, score_transcripts, with_context
from factsum_ray.worthiness.model import Linear
from factsum_ray.worthiness.ours import fit_claims, fit_debates, fit_scorer
from factsum_ray.worthiness.published import fit_published, load_word2vec, train_word2vec
from factsum_ray.worthiness.supervision import claims_and_quotations, learnable_records, usable_paragraphs

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("train", help="the labelled training debates")
arguments.add_argument("claims", help="a corpus of fact-checks")
arguments.add_argument("--test", help="the labelled test transcripts")
arguments.add_argument("--word2vec", help="GoogleNews vectors; without them, vectors are trained on the fact-checks")
arguments.add_argument("--seeds", type=int, default=5)
options = arguments.parse_args()

EMBEDDER = get_language("en").embedder
records = list(learnable_records(options.claims))
vectors = load_word2vec(options.word2vec) if options.word2vec else train_word2vec(usable_paragraphs(options.claims), 0)
rows: dict[str, np.ndarray] = {}

Transcripts = Sequence[Transcript]
System = Callable[[Transcripts, Transcripts, int], Sequence[Sequence[float]]]  # from training data and a seed to scores


def described(texts: Sequence[str]) -> np.ndarray:
    if new := sorted(set(texts) - rows.keys()):
        rows.update(zip(new, describe([new], EMBEDDER)[0], strict=True))
    return np.array([rows[text] for text in texts])


@cache
def weakly_labelled(seed: int) -> tuple[list[str], list[str]]:
    return claims_and_quotations(records, seed)


def claims_scorer(train: Transcripts, seed: int) -> Linear:
    return fit_claims(*map(described, weakly_labelled(seed)), described([text for own in train for text in own.texts]))


def random_order(train: Transcripts, test: Transcripts, seed: int) -> list[np.ndarray]:
    return [np.random.default_rng([seed, len(own.texts)]).random(len(own.texts)) for own in test]


def published(method: str, train: Transcripts, test: Transcripts, seed: int) -> list[np.ndarray]:
    model = fit_published(train, method, vectors if "W" in method else None, seed)
    return [-np.argsort(ranking.order) for ranking in score_transcripts(model, 0, test)]


def fact_checks_alone(train: Transcripts, test: Transcripts, seed: int) -> list[np.ndarray]:
    claims = claims_scorer(train, seed)
    return [claims(described(own.texts)) for own in test]


def debates_alone(train: Transcripts, test: Transcripts, seed: int) -> list[np.ndarray]:
    inputs = np.vstack([described(own.texts) for own in train])
    scorer = fit_debates(inputs, np.concatenate([own.labels for own in train]), inputs.shape[1])
    return [scorer(described(own.texts)) for own in test]


def ours(train: Transcripts, test: Transcripts, seed: int) -> list[np.ndarray]:
    claims = claims_scorer(train, seed)
    scorer = fit_scorer(train, [described(own.texts) for own in train], claims)
    return [scorer(with_context(own, described(own.texts), claims)) for own in test]


SYSTEMS: dict[str, System] = {
    "Random order": random_order,
    **{method: partial(published, method) for method in ("N", "W", "NW")},
    "Our fact-checks' scorer alone": fact_checks_alone,
    "Our debates' scorer alone, without context": debates_alone,
    "Ours": ours,
}


def print_table(folds: Sequence[tuple[Transcripts, Transcripts]]) -> None:
    print(f"| system | {' | '.join(MEASURES)} | 95% interval of MAP over transcripts |\n{'|---' * 7}|")
    for name, system in SYSTEMS.items():
        results = np.array(  # by seed, transcript and measure
            [
                [
                    measure_order(own.labels, np.argsort(-np.array(scores), kind="stable"))
                    for train, test in folds
                    for own, scores in zip(test, system(train, test, seed), strict=True)
                ]
                for seed in range(options.seeds)
            ]
        )
        by_seed, precisions = results.mean(axis=1), results[:, :, 0].mean(axis=0)
        cells = [f"{mean:.3f} ± {spread:.3f}" for mean, spread in zip(by_seed.mean(0), by_seed.std(0), strict=True)]
        low, high = bootstrap_interval(precisions, 10_000, seed=0)
        print(f"| {name} | {' | '.join(cells)} | {low:.2f} to {high:.2f} |", flush=True)
    print(f"\nOurs, by transcript: {', '.join(f'{value:.3f}' for value in precisions)}\n")


debates = list(Reader(options.train, labelled=True))
print_table([([other for other in debates if other is not own], [own]) for own in debates])
if options.test:
    print_table([(debates, list(Reader(options.test, labelled=True)))])
