"""How well drafts made with no run give the reasons, beside the report's first 60 words. See docs/drafts.md."""

import argparse
import re
import time
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import factsum_ray
from factsum_ray.config import DataSettings
from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.ratings import folded
from factsum_ray.corpus.reading import read_records
from factsum_ray.corpus.reasons import reasons_of
from factsum_ray.corpus.record import SetAside
from factsum_ray.corpus.verdicts import is_false, normalise_verdict
from factsum_ray.corpus.words import words
from factsum_ray.evaluate.metrics import score_pair

Row = dict[str, Any]

LEAD_WORDS = 60
# Blunt on purpose, and apart from the patterns that drafts are made with, which could only find nothing.
POINTS_BACK = {
    "en": "he|she|it|they|his|her|its|their|this|that|these|those|such|but|and|so|yet|however|still|also|instead|then",
    "cs": r"ten|ta|to|tento|tato|toto|tyto|jeho|její|jejich|ale|nicméně|proto|\w+ (?:však|ale|ovšem|totiž)",
}
NARRATION = re.compile(
    r"\b(?:we|us) (?:\w+ )?(?:wanted|wonder\w*|decided|thought|asked|reached|contacted|checked|looked|turned|spoke)"
    r"|\blet['’]s\b|\b(?:podívejme|oslovili|viz)\b",
    re.IGNORECASE,
)


def read(path: str, start: int = 0, stop: int | None = None) -> list[Row]:
    records = islice(read_records([path], DataSettings()), start, stop)
    return [dict(record) for record in records if not isinstance(record, SetAside)]


def reasons(row: Row, field: str) -> str:
    return reasons_of(row[field], row["claim"], row["language"])


def rouge(rows: Sequence[Row], field: str) -> str:
    """ROUGE-1 and ROUGE-2 F of the reasons in this field, against people's."""
    scores = [
        score_pair(get_language(row["language"]).metrics[0], people, reasons(row, field), row["language"])
        for row in rows
        if (people := reasons(row, "justification"))
    ]
    return " / ".join(f"{100 * np.mean([score[name][2] for score in scores]):.1f}" for name in ("rouge1", "rouge2"))


def style_faults(row: Row) -> set[str]:
    """The kinds of fault that the draft's reasons have. A sentence may point back at one that the draft has too."""
    kept = reasons(row, "summary")
    faults = {"open quotation"} if len(re.findall('["“”„]', row["summary"])) % 2 else set()
    before: list[int] = []
    for sentence in row["evidence"]:
        text, sources = sentence["text"], sentence["sentences"]
        if text in kept:
            follows_on = any(source - 1 in before for source in sources[:1])
            points_back = re.match(rf"(?i)\W*(?:{POINTS_BACK[row['language']]})\b", text)
            found = {
                "dangling start": points_back and not follows_on,
                "question": text.rstrip('"”“').endswith("?"),
                "narration": NARRATION.search(text),
            }
            faults |= {kind for kind, is_found in found.items() if is_found}
        before = sources[:1]
    return faults


def denies(row: Row) -> bool:
    """Whether the draft has a word of denial or contrast, after its first sentence."""
    phrases = get_language(row["language"]).phrases
    text = folded(" ".join(sentence["text"] for sentence in row["evidence"][1:]))
    return any(pattern.search(text) for pattern in (phrases.negation, phrases.contrast))


def verdict_aucs(training: Sequence[Row], rows: Sequence[Row]) -> dict[str, float]:
    """How well a classifier of people's reasons, blind to the claim's words, tells false claims from true by others."""

    def texts_and_labels(rows: Sequence[Row], field: str) -> tuple[list[str], list[bool]]:
        decided = [row for row in rows if normalise_verdict(row["verdict"]) not in {"", "half true", "unverifiable"}]
        texts = [
            " ".join(word for word in words(reasons(row, field)) if word not in claim)
            for row in decided
            for claim in [set(words(row["claim"]))]
        ]
        return texts, [is_false(row["verdict"]) for row in decided]

    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True), LogisticRegression(C=3))
    model.fit(*texts_and_labels(training, "justification"))
    tests = {field: texts_and_labels(rows, field) for field in ("summary", "lead", "justification")}
    return {field: roc_auc_score(labels, model.decision_function(texts)) for field, (texts, labels) in tests.items()}


def print_measures(rows: Sequence[Row], training: Sequence[Row]) -> None:
    rows = [row | {"lead": " ".join(row["report"].split()[:LEAD_WORDS])} for row in rows]
    print(f"{len(rows)} drafts of {np.mean([len(row['summary'].split()) for row in rows]):.0f} words")
    print(f"empty: {sum(not row['summary'] for row in rows)}; flagged: {sum(bool(row['flags']) for row in rows)}")
    if any(row["justification"] for row in rows):
        print(f"rouge-reasons 1 / 2: {rouge(rows, 'summary')}; the first {LEAD_WORDS} words: {rouge(rows, 'lead')}")
    faults = list(map(style_faults, rows))
    print(f"with a fault of style: {np.mean(list(map(bool, faults))):.1%}")
    for kind in sorted(set().union(*faults)):
        print(f"  {kind}: {np.mean([kind in found for found in faults]):.1%}")
    if false := [row for row in rows if is_false(row["verdict"])]:
        print(f"false claims' drafts with a denial or contrast: {np.mean(list(map(denies, false))):.1%}")
    if training:
        print("AUC:", ", ".join(f"{field} {auc:.3f}" for field, auc in verdict_aucs(training, rows).items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("settings", nargs="*", help="key=value, as for `factsum summarize`")
    parser.add_argument("--start", type=int, default=0, help="the first row")
    parser.add_argument("--stop", type=int, help="the row after the last")
    parser.add_argument("--train", help="fact-checks with justifications and verdicts, for the classifier")
    options = parser.parse_intermixed_args()
    records = read(options.file, options.start, options.stop)
    factsum_ray.summarize(records[:1], *options.settings)  # loads the vectors and the dictionaries
    start = time.process_time()
    rows = factsum_ray.summarize(records, *options.settings)
    print(f"{len(rows) / (time.process_time() - start):.0f} reports a CPU second")
    print_measures(rows, read(options.train) if options.train else [])


if __name__ == "__main__":
    main()
