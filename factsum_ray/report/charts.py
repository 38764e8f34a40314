"""The pictures of report.html, each as a data URI, so that the page is one file."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from wordcloud import WordCloud

_GREY, _BLUE, _RED = "#98a1ad", "#1f5fa8", "#b4432b"
_BARS = 40
_CURVE_POINTS = 300
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "factsum",  # the same run gives the same bytes
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.labelcolor": "#566070",
    "xtick.color": "#566070",
    "ytick.color": "#566070",
    "legend.frameon": False,
}


def histogram(
    series: Mapping[str, Mapping[int, int]], width: float, labels: tuple[str, str], threshold: float | None = None
) -> str | None:
    """Overlaid histograms, the last in colour. Each series counts bins of this width; outliers join the end bars."""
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
    if not counts:
        return None
    cloud = WordCloud(
        font_path=str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")),  # it has the Czech letters
        width=320,
        height=190,
        scale=2,
        max_words=60,
        max_font_size=38,
        prefer_horizontal=1,
        background_color="white",
        color_func=lambda word, font_size, **_: _BLUE if font_size >= 18 else "#566070",
        random_state=0,
    )
    picture = io.BytesIO()
    cloud.generate_from_frequencies(dict(sorted(counts.items()))).to_image().quantize(32).save(picture, "PNG")
    return _data_uri("image/png", picture)


@contextmanager
def _axes(x_label: str, y_label: str) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(4.4, 2.7)).add_axes((0.13, 0.17, 0.83, 0.72), xlabel=x_label, ylabel=y_label)


def _finish(axes: Axes) -> str:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0.2)
    picture = io.BytesIO()
    axes.figure.figure.savefig(picture, format="svg", metadata={"Date": None})
    return _data_uri("image/svg+xml", picture)


def _data_uri(kind: str, picture: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(picture.getvalue()).decode()}"
