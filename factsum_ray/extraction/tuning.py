"""Tunes a sentence-transformers model on triplets, alone or as one of several data-parallel workers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from sentence_transformers.sentence_transformer.losses import TripletDistanceMetric, TripletLoss
from torch import Tensor, distributed, nn
from torch.nn.attention import sdpa_kernel

from factsum_ray.config import TuneSettings
from factsum_ray.errors import FactsumError
from factsum_ray.extraction.bert import ATTENTION_KERNELS
from factsum_ray.extraction.sbert import load_sentence_transformer
from factsum_ray.extraction.triplets import TRIPLET_SCHEMA
from factsum_ray.hardware import pick_device, pick_dtype

MARGIN = 0.5  # in cosine distance
WARM_UP_SHARE = 0.1
# Sentences in one padded forward pass. Padding costs a CPU most, and the number of passes a GPU.
CPU_GROUP, GPU_GROUP = 24, 512
TOKENISED_AT_ONCE = EVALUATED_AT_ONCE = 512


class TripletModel(nn.Module):
    """The loss of a batch in one call, as DistributedDataParallel needs, however many passes it takes."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.loss = TripletLoss(model, TripletDistanceMetric.COSINE, MARGIN)

    def forward(self, triplets: list[list[np.ndarray]]) -> Tensor:
        return self.loss.compute_loss_from_embeddings(self.embed(triplets), None)

    def embed(self, triplets: list[list[np.ndarray]]) -> list[Tensor]:
        """The vectors of the anchors, of the positives and of the negatives."""
        model, device = self.loss.model, self.loss.model.device
        sentences = [sentence for triplet in triplets for sentence in triplet]
        order = np.argsort([len(sentence) for sentence in sentences], kind="stable")
        groups = np.array_split(order, -(-len(order) // (CPU_GROUP if device.type == "cpu" else GPU_GROUP)))
        bf16 = pick_dtype(device) == torch.bfloat16
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16), sdpa_kernel(ATTENTION_KERNELS):
            outputs = [model(self._pad([sentences[index] for index in group])) for group in groups]
        vectors = torch.cat([output["sentence_embedding"] for output in outputs]).float()
        return list(vectors[torch.from_numpy(np.argsort(order))].unflatten(0, (-1, 3)).unbind(1))

    def _pad(self, sentences: list[np.ndarray]) -> dict[str, Tensor]:
        lengths = np.array([len(sentence) for sentence in sentences])
        mask = np.arange(-(-lengths.max() // 4) * 4) < lengths[:, None]  # few shapes, so kernels are reused
        ids = np.full(mask.shape, self.loss.model.tokenizer.pad_token_id)
        ids[mask] = np.concatenate(sentences)
        ids_and_mask = torch.from_numpy(np.stack([ids, mask])).to(self.loss.model.device, non_blocking=True)
        return {"input_ids": ids_and_mask[0], "attention_mask": ids_and_mask[1]}


def tune_embedder(
    model_name: str,
    triplets: pa.Table,
    held_out: pa.Table,
    settings: TuneSettings,
    seed: int,
    folder: Path,
    on_step: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Every rank passes the same tables and gets the same result; rank 0 saves the model in `folder`.

    An accuracy is the share of held-out anchors that are nearer their positive than their negative, or None.
    """
    if not triplets.num_rows:
        raise FactsumError("no triplets to tune on: that takes training reports with a justification and 6 sentences")
    rank, world = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
    torch.manual_seed(seed + rank)
    model = load_sentence_transformer(model_name, pick_device()).float()
    module = TripletModel(model)
    training, own_held_out = _tokenise(model, triplets), _tokenise(model, held_out)[rank::world]
    accuracy_before = _accuracy(module, own_held_out)

    # Unused: BERT's pooler, which sentence-transformers never calls for.
    parallel = nn.parallel.DistributedDataParallel(module, find_unused_parameters=True) if world > 1 else module
    batches = _plan_batches(len(training), settings, seed)
    warm_up = max(1, round(WARM_UP_SHARE * len(batches)))
    optimizer = torch.optim.AdamW(model.parameters(), settings.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, (len(batches) - step) / (len(batches) - warm_up + 1))
    )
    module.train()
    for done, batch in enumerate(batches, start=1):
        own = [training[index] for index in batch[rank::world]]
        # A rank with no share of a small batch still joins the step, with a weight of zero.
        loss = parallel(own or training[:1]) * (len(own) * world / len(batch))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if on_step:
            on_step(done, len(batches))

    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise FactsumError("tuning the embedder diverged: lower extract.tune.learning_rate")
    accuracy_after = _accuracy(module, own_held_out)
    if rank == 0:
        model.save(str(folder), create_model_card=False)
    return {
        "accuracy_before": accuracy_before,
        "accuracy_after": accuracy_after,
        "triplets": triplets.num_rows,
        "held_out_triplets": held_out.num_rows,
        "steps": len(batches),
    }


def _tokenise(model: Any, triplets: pa.Table) -> list[list[np.ndarray]]:
    tokenised: list[list[np.ndarray]] = []
    for start in range(0, triplets.num_rows, TOKENISED_AT_ONCE):
        columns = triplets.slice(start, TOKENISED_AT_ONCE).select(TRIPLET_SCHEMA.names).to_pydict().values()
        ids = [model.tokenizer(texts, truncation=True, max_length=model.max_seq_length).input_ids for texts in columns]
        tokenised += ([np.array(sentence, np.int32) for sentence in triplet] for triplet in zip(*ids, strict=True))
    return tokenised


def _plan_batches(count: int, settings: TuneSettings, seed: int) -> list[np.ndarray]:
    random = np.random.default_rng(seed)
    cuts = range(settings.batch_size, count, settings.batch_size)
    return [batch for _ in range(settings.epochs) for batch in np.split(random.permutation(count), cuts)]


@torch.no_grad()
def _accuracy(module: TripletModel, triplets: list[list[np.ndarray]]) -> float | None:
    module.eval()
    counts = torch.tensor([0, len(triplets)], device=module.loss.model.device)
    for start in range(0, len(triplets), EVALUATED_AT_ONCE):
        anchor, positive, negative = module.embed(triplets[start : start + EVALUATED_AT_ONCE])
        counts[0] += (torch.cosine_similarity(anchor, positive) > torch.cosine_similarity(anchor, negative)).sum()
    if distributed.is_initialized():
        distributed.all_reduce(counts)
    right, total = counts.tolist()
    return right / total if total else None
