"""A comparison as one table, for a terminal, Markdown, LaTeX or a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.comparison import Comparison, ComparisonRow, Estimate

FORMATS = ("terminal", "markdown", "latex", "csv")

_SHOWN = {"rouge1": "R-1", "rouge2": "R-2", "rougeL": "R-L"}
_TEXT_COLUMNS = 2
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def format_comparison(comparison: Comparison, format: str = "terminal") -> str:
    """F with its difference from the baseline arm. CSV holds every figure; the others add P and R for ROUGE-RAW."""
    if format not in FORMATS:
        raise FactsumError(f"unknown table format '{format}': choose one of {', '.join(FORMATS)}")
    if format == "csv":
        return _csv(comparison)
    # The Czech literature prints all of P, R and F.
    in_full = comparison.metric.startswith("rouge-raw")
    header = ["split", "system"]
    for label in _SHOWN.values():
        header += [f"{label} P/R/F" if in_full else label, "difference"]
    grid = [header, *(_cells(row, in_full) for row in comparison.rows)]
    return {"terminal": _terminal, "markdown": _markdown, "latex": _latex}[format](grid, _note(comparison))


def _cells(row: ComparisonRow, in_full: bool) -> list[str]:
    cells = [row.split, _one_line(row.name)]
    for measure in _SHOWN:
        score = row.scores[measure]
        value = f"{score.p:.2f}/{score.r:.2f}/{score.f:.2f}" if in_full else f"{score.f:.2f}"
        if score.spread is not None and row.kind != "untrained":
            value += f" ±{score.spread:.2f}"
        cells += [value, "baseline" if row.kind == "baseline" else _difference(score)]
    return cells


def _difference(score: Estimate) -> str:
    return f"{score.difference:+.2f} ({score.low:+.2f}, {score.high:+.2f})" + "*" * score.excludes_zero


def _note(comparison: Comparison) -> str:
    counts = ", ".join(dict.fromkeys(f"{row.rows:,} {row.split} rows" for row in comparison.rows))
    note = (
        f"{comparison.metric} in percent on {counts}. Differences are in F from {_one_line(comparison.baseline)}, "
        "with 95% paired bootstrap intervals; * marks one that excludes zero."
    )
    several_seeds = any(row.seeds > 1 for row in comparison.rows)
    return note + " ± is the standard deviation over seeds." * several_seeds


def _one_line(name: str) -> str:
    return "".join(char if char.isprintable() else " " for char in name)


def _aligned(grid: list[list[str]], escape: Callable[[str], str]) -> list[list[str]]:
    escaped = [[escape(cell) for cell in row] for row in grid]
    widths = [max(map(len, column)) for column in zip(*escaped, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in escaped]


def _terminal(grid: list[list[str]], note: str) -> str:
    header, *rows = _aligned(grid, str)
    lines = ["  ".join(row).rstrip() for row in [header, ["─" * len(cell) for cell in header], *rows]]
    return "\n".join([*lines, "", note, ""])


def _markdown(grid: list[list[str]], note: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)

    header, *rows = _aligned(grid, escape)
    lines = [f"| {' | '.join(row)} |" for row in [header, ["-" * len(cell) for cell in header], *rows]]
    return "\n".join([*lines, "", escape(note), ""])


def _latex(grid: list[list[str]], note: str) -> str:
    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    header, *rows = (" & ".join(row) + r" \\" for row in _aligned(grid, escape))
    columns = "l" * _TEXT_COLUMNS + "rl" * len(_SHOWN)
    tabular = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    caption = rf"\caption{{{escape(note)}}}"
    return "\n".join([r"\begin{table}", r"\centering\scriptsize", *tabular, caption, r"\end{table}", ""])


def _inert(name: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text, also one that splits the line at semicolons."""
    return re.sub(r'(?:^|(?<=;))(?=[\s"]*[=+\-@])', "'", _one_line(name))


def comparison_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """Every figure, with a row for each split and system."""
    rows = []
    for row in comparison.rows:
        values: dict[str, Any] = {"split": row.split, "system": row.name, "kind": row.kind}
        values |= {"metric": comparison.metric, "rows": row.rows, "seeds": row.seeds}
        for measure, score in row.scores.items():
            values |= {f"{measure}_{field}": value for field, value in asdict(score).items()}
            values[f"{measure}_excludes_zero"] = bool(score.excludes_zero)
        rows.append(values)
    return rows


def _csv(comparison: Comparison) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, bool | float):
            return f"{value:.4f}" if isinstance(value, float) else str(value).lower()
        return _inert(value) if isinstance(value, str) else value

    rows, text = comparison_rows(comparison), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    return text.getvalue()
