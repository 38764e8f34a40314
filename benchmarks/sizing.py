"""Estimates the minutes that the sumeczech recipe takes on A100s. It times nothing: give it your own rates."""

import argparse

from factsum_ray.config import load_recipe
from factsum_ray.engine.capacity import Capacity, Node, plan_workers

ARTICLES, GPUS, GPUS_A_NODE = (211_863, 1_000_000), (1, 8, 32), 8
# SumeCzech's shares, with every training row used.
TRAINED, SUMMARISED = 77_866 / 211_863, (44_454 + 44_976) / 211_863

PREPARING = {"read": 20, "threshold": 3, "ranker": 12, "prompts": 199, "statistics": 23}
FINISHING = {"summarize": 169, "score": 106}
TIMED_CORES, TIMED_ARTICLES, TIMED_SUMMARIES = 2, 211_863, 89_430

MEASURED_ON_CPUS = {
    "sentences": (22.2, "in an article"),
    "cpu-embed": (415.0, "sentences/s on 2 cores, with the multilingual MiniLM"),
    **{step: (own, f"seconds for {TIMED_ARTICLES:,} articles on 2 cores") for step, own in PREPARING.items()},
    **{step: (own, f"seconds for {TIMED_SUMMARIES:,} summaries on 2 cores") for step, own in FINISHING.items()},
}
MEASURED_ON_AN_H100 = {
    "embed": (11_700.0, "sentences/s, with sentence-transformers and all-MiniLM-L6-v2"),
    "train": (176.0, "examples/s, T5-base with 1,000 source and 105 target tokens"),
    "decode": (52.0, "reports/s, T5-base with 17 hypotheses of up to 160 tokens"),
}
ASSUMED = {
    "card": (0.4, "an A100's speed, as a share of an H100's"),
    "embedder": (0.5, "the multilingual MiniLM's speed, as a share of all-MiniLM-L6-v2's: it has twice the layers"),
    "trained-model": (2.2, "mT5-base's examples/s at 500 and 20 tokens, over T5-base's: the ratio of operations"),
    "decoded-model": (1.0, "the same for decoding: shorter texts, but eight times the vocabulary"),
    "pool-scaling": (0.9, "what each of several GPUs gives to embedding and decoding"),
    "train-scaling": (0.5, "what each of several GPUs in one node gives to training"),
    "cores": (16.0, "that the steps on CPUs keep busy"),
}


def minutes(articles: int, gpus: int, given: argparse.Namespace) -> dict[str, float]:
    settings = load_recipe("sumeczech").train
    nodes = [Node(96, min(GPUS_A_NODE, gpus - first)) for first in range(0, gpus, GPUS_A_NODE)]
    workers = plan_workers(Capacity(nodes), None, settings.batch_size)["num_workers"]
    pool = given.card * gpus * (given.pool_scaling if gpus > 1 else 1)
    training = given.card * workers * (given.train_scaling if workers > 1 else 1)
    preparing, finishing = (sum(getattr(given, step) for step in steps) for steps in (PREPARING, FINISHING))
    core_seconds = TIMED_CORES * (preparing / TIMED_ARTICLES + SUMMARISED * finishing / TIMED_SUMMARIES)  # an article
    seconds = {
        "Embed": articles * given.sentences / (given.embed * given.embedder * pool),
        "Train": articles * TRAINED * settings.epochs / (given.train * given.trained_model * training),
        "Decode": articles * SUMMARISED / (given.decode * given.decoded_model * pool),
        "Steps on CPUs": articles * core_seconds / given.cores,
    }
    return {step: own / 60 for step, own in (seconds | {"In all": sum(seconds.values())}).items()}


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    for title, inputs in {
        "measured with this code on CPUs": MEASURED_ON_CPUS,
        "measured with other code on one H100": MEASURED_ON_AN_H100,
        "assumed": ASSUMED,
    }.items():
        group = arguments.add_argument_group(title)
        for name, (default, meaning) in inputs.items():
            group.add_argument(f"--{name}", type=float, default=default, metavar=f"{default:g}", help=meaning)
    given = arguments.parse_args()

    steps = list(minutes(1, 1, given))
    print(f"| Articles | A100s | {' | '.join(steps)} |\n|{'--:|' * (len(steps) + 2)}")
    for articles in ARTICLES:
        for gpus in GPUS:
            cells = (f"{own:,.0f}" for own in minutes(articles, gpus, given).values())
            print(f"| {articles:,} | {gpus} | {' | '.join(cells)} |")
    rate = given.cpu_embed / TIMED_CORES * given.cores
    on_cpus = " and ".join(f"{articles * given.sentences / rate / 60:,.0f}" for articles in ARTICLES)
    print(f"\nWith no GPU and {given.cores:g} cores, embedding takes {on_cpus} minutes.")
