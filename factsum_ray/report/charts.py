"""The pictures of report.html, each as a data URI, so that the page is one file."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from factsum_ray.grouping import within_budget

_GREY, _DARK, _BLUE, _RED = "#98a1ad", "#566070", "#1f5fa8", "#b4432b"
_BARS = 40
_CURVE_POINTS = 300
_CLOUD_WORDS, _CLOUD_WIDTH = 60, 320
_LETTER_WIDTH = 0.62  # as a share of the font's size: generous, since the reader's browser picks the font
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "factsum",  # the same run gives the same bytes
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.labelcolor": _DARK,
    "xtick.color": _DARK,
    "ytick.color": _DARK,
    "legend.frameon": False,
}


def histogram(
    series: Mapping[str, Mapping[int, int]], width: float, labels: tuple[str, str], threshold: float | None = None
) -> str | None:
    """Returns overlaid histograms, the last in colour. A series counts bins of `width`; outliers are clipped."""
    series = {name: counts for name, counts in series.items() if counts}
    if not series:
        return None
    ends = [
        np.quantile(list(counts), [0.002, 0.995], weights=list(counts.values()), method="inverted_cdf")
        for counts in series.values()
    ]
    first, last = int(np.min(ends)), int(np.max(ends))
    step = (last - first) // _BARS + 1
    edges = np.arange(first, last + step + 1, step)
    with _axes(*labels) as axes:
        for (name, counts), colour in zip(series.items(), [_GREY, _BLUE][-len(series) :], strict=True):
            heights, _ = np.histogram(np.clip(list(counts), first, last), edges, weights=list(counts.values()))
            axes.stairs(heights, edges * width, fill=True, color=colour, alpha=0.65, label=name)
        if threshold is not None:
            axes.axvline(threshold, color=_RED, linestyle="--", linewidth=1.2, label=f"threshold {threshold:.3f}")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=width >= 1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        return _finish(axes)


def loss_curve(history: Sequence[Mapping[str, float]], validation: Sequence[Mapping[str, float]]) -> str | None:
    if not history and not validation:
        return None
    with _axes("step", "loss") as axes:
        for name, entries, colour in (("training", history, _BLUE), ("validation", validation, _RED)):
            if entries:
                points = np.array([(entry["step"], entry["loss"]) for entry in entries], dtype=float)
                means = np.array(
                    [part.mean(axis=0) for part in np.array_split(points, min(len(points), _CURVE_POINTS))]
                )
                axes.plot(
                    *means.T, color=colour, linewidth=1.3, marker="o" * (len(means) < 20), markersize=4, label=name
                )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        return _finish(axes)


def word_cloud(counts: Mapping[str, int]) -> str | None:
    """Returns the commonest words in centred lines, commonest first. A word's size grows with its count."""
    common = sorted(counts, key=lambda word: (-counts[word], word))[:_CLOUD_WORDS]
    if not common:
        return None
    sizes = {word: min(9 + 19 * counts[word] / counts[common[0]], _CLOUD_WIDTH / len(word)) for word in common}
    colours = {word: _BLUE if size >= 16 else _DARK for word, size in sizes.items()}
    lines, y = [], 0.0
    for line in within_budget(common, _CLOUD_WIDTH, lambda word: _LETTER_WIDTH * sizes[word] * (len(word) + 1)):
        y += 1.2 * max(map(sizes.__getitem__, line))
        spans = (
            f'<tspan font-size="{sizes[word]:.1f}" fill="{colours[word]}">{escape(word)} </tspan>' for word in line
        )
        lines.append(f'<text x="50%" y="{y:.0f}">{"".join(spans)}</text>')
    frame = f'width="{_CLOUD_WIDTH}" height="{y + 8:.0f}" viewBox="0 0 {_CLOUD_WIDTH} {y + 8:.0f}"'
    style = 'font-family="sans-serif" text-anchor="middle"'
    return _data_uri(f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {style}>{"".join(lines)}</svg>'.encode())


@contextmanager
def _axes(x_label: str, y_label: str) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(4.4, 2.7)).add_axes((0.13, 0.17, 0.83, 0.72), xlabel=x_label, ylabel=y_label)


def _finish(axes: Axes) -> str:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0.2)
    picture = io.BytesIO()
    axes.figure.figure.savefig(picture, format="svg", metadata={"Date": None})
    return _data_uri(picture.getvalue())


def _data_uri(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
