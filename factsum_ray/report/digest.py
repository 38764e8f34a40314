"""The few lines that `factsum run` ends with."""

from factsum_ray.store.runs import Run

SHOWN = {"model": "model", "extractive": "extractive draft", "first-sentences": "first sentences"}
MEASURES = ("rouge1", "rouge2", "rougeL")


def describe_run(run: Run) -> str:
    counts = run.manifest["counts"]
    lines = [f"{counts['rows_in']:,} rows read, {counts['rows_in'] - counts['rows_out']:,} set aside."]
    for split, result in run.metrics.items():
        for metric, systems in result["scores"].items():
            title = f"{split} ({result['rows']:,} rows), {metric}"
            lines.append(f"\n{title:<41}    R-1    R-2    R-L")
            for system, name in SHOWN.items():
                lines.append(f"  {name:<39}" + "".join(f"{systems[system][measure]['f']:7.2f}" for measure in MEASURES))
    return "\n".join([*lines, "", f"Report: {run.out / 'report.html'}", ""])
