"""Fine-tunes a sequence-to-sequence model on tokenised rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from factsum_ray.config import TrainSettings
from factsum_ray.hardware import pick_dtype
from factsum_ray.seq2seq.examples import Examples
from factsum_ray.seq2seq.objective import Objective, Pair
from factsum_ray.seq2seq.throughput import Throughput
from factsum_ray.training import parallel
from factsum_ray.training.batches import share_of
from factsum_ray.training.loop import TrainingLoop


class Training(TrainingLoop):
    longest_warm_up = 40
    divergence_remedy = "lower train.learning_rate, or set train.precision=fp32"
    objective: Objective

    def __init__(self, model: Any, rows: Examples, validation: Examples, settings: TrainSettings, seed: int) -> None:
        self.rows, self.validation = rows, validation
        dtype = pick_dtype(model.device, settings.precision)
        self.throughput = Throughput(model, dtype, parallel.workers())
        longest = int(max(rows.lengths.max(), validation.lengths.max(initial=0)))
        objective = Objective(model, dtype, settings.dropout, longest, settings.token_budget, settings.operations)
        super().__init__(model, objective, dtype, len(rows), settings, seed)

    def batch(self, rows: np.ndarray, step: int) -> list[Pair]:
        return self.rows.pairs(rows, [self.seed, step])

    def loss_terms(self, batch: Sequence[Pair]) -> int:
        return sum(len(target) for _, target in batch)

    def learn(self, batch: Sequence[Pair], step: int) -> None:
        super().learn(batch, step)
        self.throughput.count(batch)

    def validation_loss(self) -> float | None:
        if not (pairs := self.validation.pairs(range(len(self.validation)), [0])):
            return None
        summed_loss = parallel.summed(self.objective.evaluate(share_of(pairs, self.rank, self.workers)))
        return summed_loss.item() / self.loss_terms(pairs)

    def rates(self) -> dict[str, float]:
        return self.throughput.rates()
