"""The training loop. It is data-parallel whenever `torch.distributed` is set up, by Ray Train or anything else."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from factsum_ray.config import TrainSettings
from factsum_ray.errors import LossDiverged
from factsum_ray.hardware import release_freed_memory, reuse_freed_memory
from factsum_ray.training import parallel
from factsum_ray.training.batches import Example, plan_steps, share_of, steps_per_epoch

STEPS_BETWEEN_RELEASES = 40
STEPS_BETWEEN_LOSS_READS = {"cpu": 1, "cuda": 10}  # reading the loss makes a GPU wait


class Objective(Protocol):
    total: Tensor

    def accumulate(self, examples: Sequence[Any], /) -> None:
        """Adds the examples' summed loss to `total`, and its gradients to the parameters."""


class TrainingLoop(ABC):
    """A subclass supplies an objective and the batches, and may add a validation loss and speed figures."""

    longest_warm_up: float = math.inf  # in steps; otherwise a tenth of them
    divergence_remedy: str

    def __init__(
        self, model: Any, objective: Objective, dtype: torch.dtype, rows: int, settings: TrainSettings, seed: int
    ) -> None:
        reuse_freed_memory()
        self.model, self.objective, self.settings, self.seed = model, objective, settings, seed
        self.rank, self.workers = parallel.rank(), parallel.workers()
        # A GPU computes a gradient faster than a network carries it, so it sends one at the precision it computed in.
        self.sum_dtype = dtype if model.device.type == "cuda" else torch.float32
        self.parameters = list(model.parameters())
        self.gradient = _flat_gradient(self.parameters)
        self.optimizer = _optimizer(self.parameters, settings)
        self.epoch_steps = steps_per_epoch(rows, settings.batch_size)
        self.steps = self.epoch_steps * settings.epochs
        self.log: dict[str, Any] = {"rows": rows, "steps": 0, "best_step": 0, "history": [], "validation": []}
        self.curves: list[tuple[float, int, dict[str, float]]] = []  # the time, the step, and values by name
        self.best_weights: list[Tensor] = []

    @abstractmethod
    def batch(self, rows: np.ndarray, step: int) -> Sequence[Example]:
        """The examples that these rows give at this step."""

    def loss_terms(self, batch: Sequence[Any]) -> int:
        """What the batch's summed loss is divided by to give its mean."""
        return len(batch)

    def validation_loss(self) -> float | None:
        """The mean loss on held-out rows, or None if there are none. All workers call it together."""
        return None

    def rates(self) -> dict[str, float]:
        """Figures of speed, for the log and the curves."""
        return {}

    def run(
        self,
        on_progress: Callable[[dict[str, Any]], None] = lambda progress: None,
        on_checkpoint: Callable[[dict[str, Any]], None] = lambda state: None,
    ) -> dict[str, Any]:
        """Returns the log, and leaves the model with the weights of lowest validation loss, or else the last.

        All workers call `on_checkpoint` together, with a state that `restore` takes.
        """
        settings, first = self.settings, self.log["steps"]
        plan = plan_steps(self.log["rows"], settings.batch_size, settings.epochs, self.seed)
        saved, unread_terms = time.monotonic(), 0
        for step, rows in enumerate(islice(plan, first, None), first + 1):
            batch = self.batch(rows, step)
            self.learn(batch, step)
            unread_terms += self.loss_terms(batch)
            if step % STEPS_BETWEEN_RELEASES == 0:
                release_freed_memory()
            ends_epoch = step % self.epoch_steps == 0
            if step % STEPS_BETWEEN_LOSS_READS[self.model.device.type] and not ends_epoch:
                continue
            # The workers' clocks differ, so a checkpoint is due for all when it is due for any.
            due = self.gradient.new_tensor(time.monotonic() - saved >= 60 * settings.checkpoint_minutes)
            summed_loss, due = parallel.summed(torch.stack([self.objective.total, due]))
            loss = self._finite(summed_loss.item() / unread_terms, step)
            self.objective.total.zero_()
            unread_terms = 0
            self.log["steps"] = step
            self.log["history"].append({"step": step, "loss": loss})
            rates = self.rates()
            self._plot(step, {"loss/train": loss, "learning_rate": self._learning_rate(step), **rates})
            on_progress({"step": step, "steps": self.steps, "loss": loss, **rates})
            if ends_epoch:
                self._validate(step)
            if due and step < self.steps:
                on_checkpoint(self._state())
                saved = time.monotonic()
        if self.log["best_step"] < self.steps:
            self._set_weights(self.best_weights)
        # Without validation rows, no loss has been computed since the last update.
        self._finite(float(sum(parameter.detach().sum() for parameter in self.parameters)), self.steps)
        return self.log | self.rates()

    def learn(self, batch: Sequence[Any], step: int) -> None:
        """One optimiser step."""
        # Seeded by the step, so that a resumed run drops out the same values.
        torch.manual_seed(int(np.random.SeedSequence([self.seed, step, self.rank]).generate_state(1)[0]))
        self.objective.accumulate(share_of(batch, self.rank, self.workers))
        parallel.sum_gradient(self.gradient, self.sum_dtype)
        # One division takes the mean over the whole batch and clips its norm to 1. Adafactor clips by itself.
        terms = self.loss_terms(batch)
        self.gradient /= self.gradient.norm().clamp(min=terms) if self.settings.optimizer == "adamw" else terms
        for group in self.optimizer.param_groups:
            group["lr"] = self._learning_rate(step)
        self.optimizer.step()
        self.gradient.zero_()

    def time_workers(self) -> dict[int, float]:
        """The seconds to compute and sum one batch's gradient, by the number of workers. Nothing is learnt."""
        batch = self.batch(next(plan_steps(self.log["rows"], self.settings.batch_size, 1, self.seed)), 1)

        def step(rank: int, workers: int, group: Any) -> None:
            self.objective.accumulate(share_of(batch, rank, workers))
            if workers > 1:
                parallel.sum_gradient(self.gradient, self.sum_dtype, group)
            self.gradient.zero_()
            self.objective.total.zero_().item()  # waits for the GPU

        return parallel.time_teams(step)

    def restore(self, state: dict[str, Any]) -> None:
        self._set_weights(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.log, self.best_weights, self.curves = state["log"], state["best_weights"], state.get("curves", [])

    def _state(self) -> dict[str, Any]:
        return {
            "weights": [parameter.detach() for parameter in self.parameters],
            "optimizer": self.optimizer.state_dict(),
            "log": self.log,
            "best_weights": self.best_weights,
            "curves": self.curves,
        }

    def _validate(self, step: int) -> None:
        if (loss := self.validation_loss()) is not None:
            earlier = min((point["loss"] for point in self.log["validation"]), default=math.inf)
            self.log["validation"].append({"step": step, "loss": self._finite(loss, step)})
            self._plot(step, {"loss/validation": loss})
            if loss >= earlier:
                return
            if step < self.steps:
                self.best_weights = [parameter.detach().to("cpu", copy=True) for parameter in self.parameters]
        self.log["best_step"] = step

    def _plot(self, step: int, values: dict[str, float]) -> None:
        self.curves.append((time.time(), step, values))

    def _learning_rate(self, step: int) -> float:
        if self.settings.schedule == "constant":
            return self.settings.learning_rate
        warm_up = min(self.longest_warm_up, -(-self.steps // 10))
        return self.settings.learning_rate * min(step / warm_up, (self.steps + 1 - step) / (self.steps + 1 - warm_up))

    def _finite(self, loss: float, step: int) -> float:
        if not math.isfinite(loss):
            raise LossDiverged(f"the loss was {loss} by step {step}: {self.divergence_remedy}")
        return loss

    @torch.no_grad()
    def _set_weights(self, weights: list[Tensor]) -> None:
        for parameter, weight in zip(self.parameters, weights, strict=True):
            parameter.copy_(weight)


def _flat_gradient(parameters: list[Tensor]) -> Tensor:
    """A tensor that every gradient is a view of, so that summing, clipping and zeroing each take one call."""
    sizes = [parameter.numel() for parameter in parameters]
    gradient = parameters[0].new_zeros(sum(sizes))
    for parameter, part in zip(parameters, gradient.split(sizes), strict=True):
        parameter.grad = part.view_as(parameter)
    return gradient


def _optimizer(parameters: list[Tensor], settings: TrainSettings) -> torch.optim.Optimizer:
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(parameters, settings.learning_rate, weight_decay=0.0, fused=True)
    from transformers.optimization import Adafactor

    return Adafactor(parameters, settings.learning_rate, scale_parameter=False, relative_step=False)
