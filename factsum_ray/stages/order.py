"""The one list of stages, from which `run`, `summarize` and `nightly` take theirs."""

from collections.abc import Iterator

from factsum_ray.stages.base import Chain, Job, Stage
from factsum_ray.stages.cut import Cut, FindThreshold, TrainRanker
from factsum_ray.stages.embed import Embed
from factsum_ray.stages.prompt import CountWords, Prompt, SaveTokenizer
from factsum_ray.stages.read import Read
from factsum_ray.stages.score import Score
from factsum_ray.stages.select import Select
from factsum_ray.stages.statistics import Statistics
from factsum_ray.stages.train import Train
from factsum_ray.stages.trial import TryModel
from factsum_ray.stages.tune import MineTriplets, TuneEmbedder
from factsum_ray.stages.write import Write

STAGES: list[type[Stage]] = [
    SaveTokenizer,
    Read,
    MineTriplets,
    TuneEmbedder,
    Embed,
    FindThreshold,
    TrainRanker,
    Cut,
    Prompt,
    CountWords,
    Statistics,
    Train,
    TryModel,
    Write,
    Select,
    Score,
]


def stages_of_a_run(job: Job) -> list[Stage]:
    """One stage for each step."""
    steps: list[Stage] = []
    joined: list[Stage] = []
    for stage in _wanted(job):
        joined.append(stage)
        if stage.stored:
            steps.append(Chain(joined) if len(joined) > 1 else stage)
            joined = []
    return steps


def stages_for_new_reports(job: Job, last: type[Stage] = Select) -> list[Stage]:
    """The stages from a record to `last`. What the others learn comes from the job's run.

    With no run, the threshold is found from the reports themselves.
    """
    has_threshold = "threshold" in job.run.manifest
    return [
        stage
        for stage in _wanted(job, STAGES[STAGES.index(Read) + 1 : STAGES.index(last) + 1])
        if stage.adds or (isinstance(stage, FindThreshold) and not has_threshold)
    ]


def _wanted(job: Job, kinds: list[type[Stage]] = STAGES) -> Iterator[Stage]:
    return (stage for kind in kinds if (stage := kind(job)).is_wanted())
