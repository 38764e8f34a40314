"""Fine-tuning speed beside stock transformers. Our warm-up is counted; the peers' is not."""

from functools import partial

import numpy as np
import torch
from harness import (
    DEVICE,
    DTYPE,
    NOTES,
    ON_GPU,
    TARGET_LIMIT,
    TRAINING_ROWS,
    finish,
    measure,
    now,
    padded,
    parser,
    random_model,
    random_rows,
)
from transformers.optimization import Adafactor

from factsum_ray.config import TrainSettings
from factsum_ray.seq2seq.training import Training

arguments = parser(__doc__, *(("t5-base", 1200) if ON_GPU else ("t5-small", 384)))
arguments.add_argument("--rows", type=int, default=TRAINING_ROWS if ON_GPU else 384, help="that we train on")
arguments.add_argument("--epochs", type=int, default=3 if ON_GPU else 1, help="that we train for")
arguments.add_argument("--batch", type=int, default=24 if ON_GPU else 8, help="rows a step")
arguments.add_argument("--peer-steps", type=int, default=30 if ON_GPU else 5, help="that a peer is timed over")
arguments.add_argument("--memory-gib", type=float, help="use at most this much of the GPU's memory")
options = arguments.parse_args()


def ours() -> float:
    model, rows = random_model(options.model), random_rows(options.rows, options.tokens)
    settings = TrainSettings(epochs=options.epochs, batch_size=options.batch, operations=options.operations)
    started, reached = now(), []
    training = Training(model, rows, random_rows(0, options.tokens), settings, seed=0)
    training.run(lambda progress: reached.append((progress["step"], now())))
    NOTES["path"] = training.objective.path
    if len(reached) > 2:
        steps, seconds = np.subtract(reached[-1], reached[len(reached) // 2])
        NOTES["ours_once_warm"] = round(steps / reached[-1][0] * options.epochs * len(rows) / seconds, 3)
    return options.epochs * len(rows) / (now() - started)


def stock(attention: str = "eager", compiled: bool = False, shortcuts: bool = False, thesis: bool = False) -> float:
    model = random_model(options.model, attention, **({"dropout_rate": 0.0} if shortcuts else {})).train()
    for stack in (model.encoder, model.decoder):
        stack.block[0].layer[0].SelfAttention.relative_attention_bias.requires_grad_(not shortcuts)
        # Block by block, as PyTorch advises for repeated layers; one graph of the whole model takes minutes.
        for block in stack.block if compiled else ():
            block.compile(dynamic=True)
    if thesis:
        optimizer = Adafactor(model.parameters(), 1e-3, scale_parameter=False, relative_step=False)
    else:
        optimizer = torch.optim.AdamW(model.parameters(), 5e-4, weight_decay=0.0, fused=True)

    size = 9 if thesis else options.batch
    rows = random_rows(size * options.peer_steps, options.tokens)
    order = np.argsort([-len(rows.source(row)) for row in range(len(rows))])
    batches = []
    for batch in order.reshape(-1, size):
        sources = padded([rows.source(row) for row in batch], 0, options.tokens if thesis else None)
        labels = padded([rows.target(row) for row in batch], -100, TARGET_LIMIT if thesis else None)
        batches.append({"input_ids": sources, "attention_mask": sources != 0, "labels": labels})

    def step(batch: dict[str, torch.Tensor]) -> None:
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=torch.bfloat16 == DTYPE and not thesis):
            loss = model(**batch, use_cache=False).loss
        loss.backward()
        if not thesis:
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    for batch in batches if compiled else batches[:1]:
        step(batch)
    started = now()
    for batch in batches:
        step(batch)
    return len(rows) / (now() - started)


if options.memory_gib and ON_GPU:
    # A "40 GB" A100 has 39.5 GiB, and torch refuses a share above 1.
    torch.cuda.set_per_process_memory_fraction(min(1.0, options.memory_gib * 2**30 / torch.cuda.mem_get_info()[1]))
rate = measure({"ours": ours})["ours"]

peers = {"stock, eager attention": stock, "stock, SDPA": partial(stock, "sdpa")}
with_shortcuts = {"stock, SDPA, frozen bias, no dropout": partial(stock, "sdpa", shortcuts=True)}
if ON_GPU:
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every length, which takes longer than the step
    torch._dynamo.config.recompile_limit = 64
    peers |= {"stock, torch.compile": partial(stock, compiled=True), "thesis recipe": partial(stock, thesis=True)}
finish(
    ours=rate,
    peers=measure(peers, options.peers),
    peers_with_our_shortcuts=measure(with_shortcuts, options.peers),
    work=f"fine-tune {options.model}, {options.tokens} tokens",
    unit="examples/s",
)
