"""Estimates the minutes that the sumeczech recipe's steps on CPUs take. It times nothing: give it your own rates."""

import argparse

ARTICLES = (211_863, 1_000_000)
TIMED_CORES, TIMED_ARTICLES = 2, 211_863
STEP_SECONDS = {
    "read": 20,
    "threshold": 3,
    "ranker": 12,
    "prompts": 199,
    "statistics": 23,
    "summarize": 169,
    "score": 106,
}
INPUTS = {
    "cores": (16, "cores that are kept busy"),
    "sentences": (22.2, "sentences in an article"),
    "cpu-embed": (415, f"sentences/s on {TIMED_CORES} cores, with the multilingual MiniLM"),
    **{
        step: (seconds, f"seconds for {TIMED_ARTICLES:,} articles on {TIMED_CORES} cores")
        for step, seconds in STEP_SECONDS.items()
    },
}

if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    for name, (default, meaning) in INPUTS.items():
        arguments.add_argument(f"--{name}", type=float, default=default, metavar=f"{default:g}", help=meaning)
    given = arguments.parse_args()

    embedding = given.sentences / given.cpu_embed  # seconds an article
    others = sum(getattr(given, step) for step in STEP_SECONDS) / TIMED_ARTICLES
    print("| Articles | Embedding | The other steps, without training and decoding |\n|--:|--:|--:|")
    for articles in ARTICLES:
        minutes = articles * TIMED_CORES / given.cores / 60
        print(f"| {articles:,} | {embedding * minutes:,.0f} | {others * minutes:,.0f} |")
