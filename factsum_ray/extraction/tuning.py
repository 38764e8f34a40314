"""Tunes a sentence-transformers model on triplets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from sentence_transformers.sentence_transformer.losses import TripletDistanceMetric, TripletLoss
from torch import Tensor
from torch.nn.attention import sdpa_kernel

from factsum_ray.config import TrainSettings, TuneSettings
from factsum_ray.errors import FactsumError
from factsum_ray.extraction.sbert import load_sentence_transformer
from factsum_ray.extraction.triplets import TRIPLET_SCHEMA
from factsum_ray.grouping import within_budget
from factsum_ray.hardware import ATTENTION_KERNELS, pick_device, pick_dtype
from factsum_ray.training import parallel
from factsum_ray.training.batches import Example, share_of
from factsum_ray.training.loop import TrainingLoop

MARGIN = 0.5  # in cosine distance
# Sentences in one padded forward pass. A CPU loses most time to padding, and a GPU to small passes.
CPU_GROUP, GPU_GROUP = 24, 512
TOKENISED_AT_ONCE = EVALUATED_AT_ONCE = 512


class Tuning(TrainingLoop):
    divergence_remedy = "lower extract.tune.learning_rate"
    objective: "TripletObjective"

    def __init__(
        self, model_name: str, triplets: pa.Table, held_out: pa.Table, settings: TuneSettings, train: TrainSettings,
        seed: int,
    ) -> None:  # fmt: skip
        if not triplets.num_rows:
            raise FactsumError(
                "no triplets to tune on: that takes training reports with a justification and 6 sentences"
            )
        model = load_sentence_transformer(model_name, pick_device()).float()
        self.triplets, self.held_out = _tokenise(model, triplets), _tokenise(model, held_out)
        loop = TrainSettings(**dict(settings), workers=train.workers, checkpoint_minutes=train.checkpoint_minutes)
        dtype = pick_dtype(model.device)
        super().__init__(model, TripletObjective(model, dtype), dtype, len(triplets), loop, seed)

    def batch(self, rows: np.ndarray, step: int) -> list[Example]:
        return [self.triplets[row] for row in rows]

    @torch.no_grad()
    def accuracy(self) -> float | None:
        """The share of held-out anchors that are nearer their positive than their negative, or None without any."""
        self.model.eval()
        triplets, right = share_of(self.held_out, self.rank, self.workers), torch.tensor(0, device=self.model.device)
        for batch in within_budget(triplets, EVALUATED_AT_ONCE):
            anchor, positive, negative = self.objective.embed(batch)
            right += (torch.cosine_similarity(anchor, positive) > torch.cosine_similarity(anchor, negative)).sum()
        return parallel.summed(right).item() / len(self.held_out) if self.held_out else None


class TripletObjective:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self.model, self.dtype = model, dtype
        self.loss = TripletLoss(model, TripletDistanceMetric.COSINE, MARGIN)
        self.total = torch.zeros((), device=model.device)

    def accumulate(self, triplets: Sequence[Example]) -> None:
        if triplets:  # a small batch may have none for this worker
            self.model.train()
            loss = self.loss.compute_loss_from_embeddings(self.embed(triplets), None) * len(triplets)
            loss.backward()
            self.total += loss.detach()

    def embed(self, triplets: Sequence[Example]) -> list[Tensor]:
        """The vectors of the anchors, of the positives and of the negatives."""
        model, device = self.model, self.model.device
        sentences = [sentence for triplet in triplets for sentence in triplet]
        order = np.argsort([len(sentence) for sentence in sentences], kind="stable")
        groups = np.array_split(order, -(-len(order) // (CPU_GROUP if device.type == "cpu" else GPU_GROUP)))
        bf16 = self.dtype == torch.bfloat16
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16), sdpa_kernel(ATTENTION_KERNELS):
            outputs = [model(self._pad([sentences[index] for index in group])) for group in groups]
        vectors = torch.cat([output["sentence_embedding"] for output in outputs]).float()
        return list(vectors[torch.from_numpy(np.argsort(order))].unflatten(0, (-1, 3)).unbind(1))

    def _pad(self, sentences: list[np.ndarray]) -> dict[str, Tensor]:
        lengths = np.array([len(sentence) for sentence in sentences])
        mask = np.arange(-(-lengths.max() // 4) * 4) < lengths[:, None]  # few shapes, so kernels are reused
        ids = np.full(mask.shape, self.model.tokenizer.pad_token_id)
        ids[mask] = np.concatenate(sentences)
        ids_and_mask = torch.from_numpy(np.stack([ids, mask])).to(self.model.device, non_blocking=True)
        return {"input_ids": ids_and_mask[0], "attention_mask": ids_and_mask[1]}


def _tokenise(model: Any, triplets: pa.Table) -> list[Example]:
    tokenised: list[Example] = []
    for start in range(0, triplets.num_rows, TOKENISED_AT_ONCE):
        columns = triplets.slice(start, TOKENISED_AT_ONCE).select(TRIPLET_SCHEMA.names).to_pydict().values()
        ids = [model.tokenizer(texts, truncation=True, max_length=model.max_seq_length).input_ids for texts in columns]
        tokenised += (tuple(np.array(text, np.int32) for text in triplet) for triplet in zip(*ids, strict=True))
    return tokenised
