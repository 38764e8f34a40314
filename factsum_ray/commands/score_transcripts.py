"""Scores any number of transcripts in their order: in this process, or on Ray where that pays."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

from factsum_ray import progress
from factsum_ray.engine.cluster import ray_address
from factsum_ray.transcripts.transcript import Ranking, Transcript
from factsum_ray.worthiness.model import Model

BATCH_SENTENCES = 1000  # about two seconds of one core
CLUSTER_FROM = 50  # batches; fewer are done before a cluster would have paid for its start


def ranked(
    transcripts: Iterable[Transcript], model: Model, top: int, cluster: bool | None
) -> Iterator[tuple[Transcript, Ranking]]:
    """With no choice of `cluster`, Ray takes a large input, and any of several batches where a cluster is at hand."""
    batches = _batches(transcripts)
    if cluster is None:
        least = 2 if ray_address() else CLUSTER_FROM
        opening = list(islice(batches, least))
        cluster, batches = len(opening) == least, chain(opening, batches)
    score = partial(_score, model, top)
    if cluster:
        from factsum_ray.pipeline.checkworthy import on_cluster

        results = on_cluster(score, batches)
    else:
        results = ((batch, score(batch)) for batch in batches)
    with progress.meter("ranking", unit="sentences") as meter:
        for batch, rankings in results:
            meter.advance(sum(len(transcript.sentences) for transcript in batch))
            yield from zip(batch, rankings, strict=True)


def _score(model: Model, top: int, batch: list[Transcript]) -> list[Ranking]:
    from factsum_ray.worthiness.inference import score_transcripts  # slow to import, and a driver has no need of it

    return score_transcripts(model, top, batch)


def _batches(transcripts: Iterable[Transcript]) -> Iterator[list[Transcript]]:
    batch: list[Transcript] = []
    size = 0
    for transcript in transcripts:
        batch.append(transcript)
        if (size := size + len(transcript.sentences)) >= BATCH_SENTENCES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
