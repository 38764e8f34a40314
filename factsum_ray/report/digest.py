"""The few lines that `factsum run` ends with."""

from collections.abc import Iterator
from typing import Any

from factsum_ray.store.runs import Run

MEASURES = ("rouge1", "rouge2", "rougeL")


def describe_run(run: Run) -> str:
    counts = run.manifest["counts"]
    lines = [f"{counts['rows_in']:,} rows read, {counts['rows_in'] - counts['rows_out']:,} set aside."]
    lines += {describe_choice(run.manifest, result["shipped"]) for result in run.metrics.values()}
    for split, result in run.metrics.items():
        for place, metric in enumerate(result["scores"]):
            lines += ["", *_scores(f"{split} ({result['rows']:,} rows), {metric}", result, metric)]
            lines += _trust(result) if place == 0 else ()
    return "\n".join([*lines, "", f"Report: {run.out / 'report.html'}", ""])


def describe_choice(manifest: dict[str, Any], shipped: str) -> str:
    if shipped == "model":
        return "The summaries are written by the model."
    cause = ": the model did not beat them on validation" if "trial" in manifest else ""
    return f"The summaries are extractive drafts{cause}."


def _scores(title: str, result: dict[str, Any], metric: str) -> Iterator[str]:
    """The model, the draft, each baseline that is the best by some measure, and the gain over the best."""
    gains = [result["gain_over_best_baseline"][metric][measure] for measure in MEASURES]
    names = {"model": "model", "extractive": "extractive draft"}
    names |= {gain["baseline"]: gain["baseline"].replace("-", " ") for gain in gains}
    yield f"{title:<41}    R-1    R-2    R-L"
    for system, name in names.items():
        scores = result["scores"][metric][system]
        yield f"  {name:<39}" + "".join(f"{scores[measure]['f']:7.2f}" for measure in MEASURES)
    for key, name in ("difference", "gain over the best baseline"), ("low", "  95% interval, from"), ("high", "  to"):
        yield f"  {name:<39}" + "".join(f"{gain[key]:+7.2f}" for gain in gains)


def _trust(result: dict[str, Any]) -> Iterator[str]:
    supported, as_written = result["trust"]["supported_sentences"], result["trust"]["supported_as_written"]
    if supported is not None:
        before = "" if as_written is None else f" ({as_written:.1f}% as the model wrote them)"
        yield f"  supported sentences: {supported:.1f}%{before}"
    if auc := result["verdict_auc"]:
        yield f"  true told from false by the reasons: AUC {auc[result['shipped']]:.2f} (people's {auc['people']:.2f})"
