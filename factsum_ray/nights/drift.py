"""A night's figures: ROUGE where a person wrote a justification too, and how the records differ from training."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from factsum_ray.corpus.languages import metrics_for
from factsum_ray.evaluate.faithfulness import FLAG_KINDS
from factsum_ray.evaluate.metrics import can_score, mean_scores
from factsum_ray.report.statistics import CorpusStatistics
from factsum_ray.store.runs import STATISTICS, Run

LEAST_RECORDS = 20  # fewer differ by chance
DRIFT_RATIO, DRIFT_POINTS = 1.5, 5  # a figure has drifted if it differs by both


def expectations(run: Run) -> dict[str, Any]:
    """The run's own figures: of its corpus for reports, and of its held-out split for summaries."""
    totals = CorpusStatistics.from_json(run.step("statistics", STATISTICS).read_bytes()).totals
    split = next(iter(run.metrics.values()), None)
    figures = _of_reports(totals)
    if split:
        trust = split["trust"]
        figures |= {"summary_words": split["words"]["summary"], "percent_extractive": trust["extractive"]}
        figures |= {"percent_flagged": trust["flagged"]}
        figures |= {_flag_figure(kind): percent for kind, percent in trust["flags"].items()}
    metrics = (split and split["scores"]) or run.recipe.score.metrics or metrics_for(run.manifest["languages"])
    return {"manifest": run.kept.uri, "metrics": list(metrics), "figures": figures}


class Figures:
    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self.pairs: list[tuple[str, str, str, str]] = []

    def add(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            self.totals.update(
                {flag["kind"] for flag in row["flags"]},
                reports=1,
                sentences=len(row["sentences"]),
                kept_sentences=sum(sentence["kept"] for sentence in row["sentences"]),
                tokens_before=row["report_tokens"],
                summary_words=len(row["summary"].split()),
                extractive=row["method"] == "extractive",
                flagged=bool(row["flags"]),
            )
            if row["held_out"]:
                self.pairs.append((row["justification"], row["summary"], row["language"], row["claim"]))

    def against(self, expected: Mapping[str, Any]) -> dict[str, Any]:
        totals, count = self.totals, self.totals["reports"]
        figures = _of_reports(totals) | {"summary_words": totals["summary_words"] / count}
        figures |= {f"percent_{name}": 100 * totals[name] / count for name in ("extractive", "flagged")}
        figures |= {_flag_figure(kind): 100 * totals[kind] / count for kind in FLAG_KINDS}
        before = dict(expected["figures"])
        if any(_flag_figure(kind) not in before for kind in FLAG_KINDS):  # the run was checked for fewer faults
            before.pop("percent_flagged", None)
        scores = {
            metric: mean_scores(metric, self.pairs)
            for metric in expected["metrics"]
            if any(can_score(metric, reference, language, claim) for reference, _, language, claim in self.pairs)
        }
        return {
            "manifest": expected["manifest"],
            "records": count,
            "held_out": {"records": len(self.pairs), "scores": scores},
            "drift": {name: {"night": value, "training": before.get(name)} for name, value in figures.items()},
            "drifted": [name for name in before if count >= LEAST_RECORDS and _differ(figures[name], before[name])],
        }


def _of_reports(totals: Mapping[str, int]) -> dict[str, float]:
    return {
        "percent_cut": 100 * (1 - totals["kept_sentences"] / totals["sentences"]),
        "report_sentences": totals["sentences"] / totals["reports"],
        "report_tokens": totals["tokens_before"] / totals["reports"],
    }


def _flag_figure(kind: str) -> str:
    return f"percent_flagged_{kind}".replace(" ", "_")


def _differ(first: float, second: float) -> bool:
    return max(first, second) > DRIFT_RATIO * min(first, second) and abs(first - second) > DRIFT_POINTS
