"""Beam search and sampling side by side, as tensor updates in place, so that a CUDA graph can replay a step."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

NEVER = -1e9
SAMPLED_TOKENS = 16  # a sample's next token is one of this many best,
SAMPLED_FLOOR = 0.05  # and at least this likely relative to the best


@dataclass(frozen=True)
class SearchPlan:
    max_tokens: int
    beams: int = 2
    samples: int = 0
    min_tokens: int = 0
    repetition_penalty: float = 1.0  # for beams
    no_repeat_tokens: int = 0  # no run of this many tokens occurs twice; 0 allows any
    banned: tuple[int, ...] = ()
    temperature: float = 1.0
    seed: int = 0

    @property
    def width(self) -> int:
        return self.beams + self.samples

    def draws(self, source: np.ndarray) -> np.ndarray:
        """A report's random numbers, seeded by its tokens so that its samples do not depend on its batch."""
        generator = np.random.default_rng([self.seed, crc32(source.astype(np.int32).tobytes())])
        return generator.random((self.samples, self.max_tokens), dtype=np.float32)


class Search:
    """The hypotheses of a batch of reports: each report has its beams first, then its samples.

    Beams follow transformers' `generate` with `early_stopping=True`.
    """

    def __init__(self, plan: SearchPlan, draws: Tensor, start: int, end: int) -> None:
        reports, device = len(draws), draws.device
        self.plan, self.end = plan, end
        self.banned = torch.tensor(plan.banned, dtype=torch.long, device=device)
        self.position = torch.zeros(1, dtype=torch.long, device=device)
        self.draws = draws
        # Places not yet written hold the start token, which is in every history anyway.
        self.tokens = torch.full((reports, plan.width, plan.max_tokens + 1), start, device=device)
        self.beam_scores = torch.full((reports, plan.beams), NEVER, device=device)
        self.beam_scores[:, 0] = 0
        self.beams_ended = torch.zeros(reports, dtype=torch.long, device=device)
        self.best = self.tokens[:, 0].clone()
        self.best_score = torch.full((reports,), NEVER, device=device)
        self.sample_ended = torch.zeros(reports, plan.samples, dtype=torch.bool, device=device)

    def latest(self) -> Tensor:
        return self.tokens.index_select(2, self.position).flatten()

    def finished(self) -> Tensor:
        return (self.beams_ended >= self.plan.beams) & self.sample_ended.all(1)

    def results(self) -> Tensor:
        """[reports, 1 + samples, max_tokens]: the best beam, then the samples. Whatever follows an end is noise."""
        return torch.cat([self.best[:, None], self.tokens[:, self.plan.beams :]], dim=1)[:, :, 1:]

    def keep(self, reports: Tensor) -> None:
        for name in ("draws", "tokens", "beam_scores", "beams_ended", "best", "best_score", "sample_ended"):
            setattr(self, name, getattr(self, name)[reports])

    def advance(self, logits: Tensor) -> Tensor:
        """Adds a token to every hypothesis. Returns [reports, beams]: the beam that each beam now continues."""
        beams = self.plan.beams
        logits = logits.unflatten(0, (-1, self.plan.width))
        parents = self._advance_beams(logits[:, :beams], self.tokens[:, :beams])
        if self.plan.samples:
            self._advance_samples(logits[:, beams:], self.tokens[:, beams:])
        self.position += 1
        return parents

    def _advance_beams(self, logits: Tensor, tokens: Tensor) -> Tensor:
        plan, length = self.plan, self.position + 1
        # transformers penalises log-probabilities in beam search, but logits in greedy search.
        scores = logits.log_softmax(-1, dtype=torch.float32) if plan.beams > 1 else logits.float()
        if (penalty := plan.repetition_penalty) != 1:
            seen = scores.gather(2, tokens)
            scores.scatter_(2, tokens, torch.where(seen < 0, seen * penalty, seen / penalty))
        gains, words = _top(self._forbid(scores, tokens), 2 * plan.beams)
        totals, picks = (gains + self.beam_scores[:, :, None]).flatten(1).topk(2 * plan.beams)
        words, parents = words.flatten(1).gather(1, picks), picks // (2 * plan.beams)
        continued = take_rows(tokens, parents).index_copy_(2, length, words[:, :, None])

        ends = (words == self.end) | (length == plan.max_tokens)
        counted = ends[:, : plan.beams] & (self.beams_ended < plan.beams)[:, None]
        score, which = (totals[:, : plan.beams] / length).masked_fill(~counted, NEVER).max(1, keepdim=True)
        self.best.copy_(torch.where(score > self.best_score[:, None], take_rows(continued, which)[:, 0], self.best))
        self.best_score.clamp_(min=score[:, 0])
        self.beams_ended += counted.sum(1)

        totals, survivors = totals.masked_fill(ends, NEVER).topk(plan.beams)
        self.beam_scores.copy_(totals)
        tokens.copy_(take_rows(continued, survivors))
        return parents.gather(1, survivors)

    def _advance_samples(self, logits: Tensor, tokens: Tensor) -> None:
        scores, words = _top(self._forbid(logits, tokens), SAMPLED_TOKENS)
        odds = ((scores.float() - scores[:, :, :1]) / self.plan.temperature).exp()
        reach = odds.masked_fill(odds < SAMPLED_FLOOR, 0).cumsum(2)
        draw = self.draws.index_select(2, self.position) * reach[:, :, -1:]
        word = words.gather(2, (reach < draw).sum(2, keepdim=True))
        tokens.index_copy_(2, self.position + 1, word)
        self.sample_ended |= word[:, :, 0] == self.end

    def _forbid(self, scores: Tensor, tokens: Tensor) -> Tensor:
        plan = self.plan
        if plan.banned:
            scores.index_fill_(2, self.banned, NEVER)
        if plan.min_tokens:
            scores[:, :, self.end].masked_fill_(self.position < plan.min_tokens, NEVER)
        if 1 < (size := plan.no_repeat_tokens) <= plan.max_tokens:
            runs = tokens.unfold(2, size, 1)
            latest = self.position - size + 2
            opening = runs.index_select(2, latest.clamp(min=0))[..., :-1]
            earlier = torch.arange(runs.shape[2], device=tokens.device) < latest
            repeats = (runs[..., :-1] == opening).all(3) & earlier
            # Runs that do not repeat all point at the start token, which is never wanted again.
            scores.scatter_(2, torch.where(repeats, runs[..., -1], tokens[:, :, :1]), NEVER)
        return scores


def take_rows(values: Tensor, rows: Tensor) -> Tensor:
    """`values[report, rows[report]]` for every report."""
    return values.gather(1, rows[:, :, None].expand(-1, -1, values.shape[2]))


def _top(scores: Tensor, count: int, group: int = 128) -> tuple[Tensor, Tensor]:
    """`topk` over the vocabulary in one pass: the best words all lie in the groups with the best maxima."""
    if scores.shape[2] < 4 * count * group:
        return scores.topk(count)
    if spare := -scores.shape[2] % group:
        scores = F.pad(scores, (0, spare), value=-torch.inf)
    groups = scores.unflatten(2, (-1, group))
    chosen = groups.amax(3).topk(count).indices
    values, places = groups.gather(2, chosen[..., None].expand(-1, -1, -1, group)).flatten(2).topk(count)
    return values, chosen.gather(2, places // group) * group + places % group
