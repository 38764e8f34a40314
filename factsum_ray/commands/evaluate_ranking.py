"""`factsum checkworthy evaluate`: CheckThat!'s measures of a ranking, each a mean over transcripts."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from factsum_ray.arguments import Place, Source
from factsum_ray.commands.score_transcripts import ranked
from factsum_ray.errors import FactsumError
from factsum_ray.transcripts.reader import Reader
from factsum_ray.transcripts.transcript import Refusal
from factsum_ray.worthiness.model import load_model

DEPTHS = (5, 10, 50)
MEASURES = ("map", "r_precision", *(f"p@{depth}" for depth in DEPTHS))


def measure_order(labels: Sequence[bool], order: Sequence[int] | np.ndarray) -> list[float]:
    """The `MEASURES` of one transcript that has a positive. Places past its end count as misses."""
    hits = np.array(labels)[order]
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    return [float(precisions[hits].mean()), *(float(hits[:depth].sum() / depth) for depth in (hits.sum(), *DEPTHS))]


def evaluate_model(source: Source, model: Place | None, cluster: bool | None) -> dict[str, Any]:
    reader = Reader(source, labelled=True)
    files = {}
    for transcript, ranking in ranked(reader, load_model(model), 0, cluster):
        if any(transcript.labels):
            files[transcript.file] = measure_order(transcript.labels, ranking.order)
        else:
            reader.refuse(Refusal(transcript.file, "no label is 1, so it has no average precision"))
    if not files:
        raise FactsumError("no transcript has a sentence that is labelled 1")
    each = {file: _named(values) for file, values in files.items()}
    means = _named(np.mean(list(files.values()), axis=0).tolist())
    return means | {"files": each, "refused": list(map(asdict, reader.refused))}


def evaluation_table(result: dict[str, Any]) -> list[dict[str, Any]]:
    """The result with a row for the mean, one for each file, and one for each refusal."""
    rows = {"mean": {name: result[name] for name in MEASURES}} | result["files"]
    refused = [{"file": refusal["file"], "refused": refusal["reason"]} for refusal in result["refused"]]
    return [{"file": file, **measures} for file, measures in rows.items()] + refused


def _named(values: Sequence[float]) -> dict[str, Any]:
    return {name: round(value, 4) for name, value in zip(MEASURES, values, strict=True)}
