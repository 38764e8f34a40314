"""Scores any number of transcripts in their order: in this process, or on Ray where that pays."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

from factsum_ray import progress
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.executor import Engine
from factsum_ray.grouping import within_budget
from factsum_ray.stages.base import Hardware
from factsum_ray.transcripts.transcript import Ranking, Transcript
from factsum_ray.worthiness.model import Model

BATCH_SENTENCES = 1000  # about two seconds of one core
CLUSTER_FROM = 50  # batches; fewer are done before a cluster would have started
HARDWARE = Hardware(copies_a_gpu=8, slow_setup=True)  # many to a GPU, since the measures are taken on the CPU


def ranked(
    transcripts: Iterable[Transcript], model: Model, top: int, on_ray: bool | None
) -> Iterator[tuple[Transcript, Ranking]]:
    """Each transcript with its ranking. By default Ray gets large inputs, and in a submitted job any over a batch."""
    batches = within_budget(transcripts, BATCH_SENTENCES, lambda transcript: len(transcript.sentences))
    opening = list(islice(batches, CLUSTER_FROM)) if on_ray is None else []
    with Cluster() as cluster, progress.meter("ranking", unit="sentences") as meter:
        engine = Engine.for_work(cluster, len(opening), CLUSTER_FROM, if_submitted=2)
        if on_ray is not None:
            engine = Engine(cluster if on_ray else None)
        for batch, rankings in engine.in_order(partial(_score, model, top), chain(opening, batches), HARDWARE):
            meter.advance(sum(len(transcript.sentences) for transcript in batch))
            yield from zip(batch, rankings, strict=True)


def _score(model: Model, top: int, batch: list[Transcript]) -> list[Ranking]:
    from factsum_ray.worthiness.inference import score_transcripts  # slow to import, and a driver does not need it

    return score_transcripts(model, top, batch)
