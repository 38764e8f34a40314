"""What the model benchmarks share. They need no data and no download: speed depends on shapes, not on values."""

import argparse
import gc
import json
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import torch
import transformers

from factsum_ray.config import Operations
from factsum_ray.hardware import pick_device, pick_dtype
from factsum_ray.seq2seq.examples import Examples
from factsum_ray.seq2seq.prompts import PROMPT_COLUMNS

# T5 tokens of PolitiFact's claim + report, and of its justification, at every twentieth of the training split.
SOURCE_QUANTILES = [260, 544, 645, 711, 764, 818, 868, 913, 960, 998, 1044, 1084, 1129, 1182, 1244, 1313, 1378, 1467,
                    1599, 1792, 3723]  # fmt: skip
TARGET_QUANTILES = [22, 58, 66, 74, 82, 90, 95, 100, 105, 112, 117, 124, 130, 137, 144, 151, 161, 173, 190, 211, 487]
TARGET_LIMIT = 150
TRAINING_ROWS, TEST_ROWS = 9093, 1125

BASE = {"d_model": 768, "num_layers": 12, "num_heads": 12, "decoder_start_token_id": 0}
TINY = {"d_model": 16, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
CONFIGS = {
    "t5-tiny": lambda: transformers.T5Config(**TINY),
    "mt5-tiny": lambda: transformers.MT5Config(**TINY, num_decoder_layers=1, vocab_size=32128),
    "t5-small": lambda: transformers.T5Config(decoder_start_token_id=0),
    "t5-base": lambda: transformers.T5Config(**BASE, d_ff=3072),
    "mt5-base": lambda: transformers.MT5Config(**BASE, d_ff=2048, num_decoder_layers=12),
}

DEVICE = pick_device()
DTYPE = pick_dtype(DEVICE)
ON_GPU = DEVICE.type == "cuda"
PEAKS: dict[str, float] = {}  # GiB, by contender
NOTES: dict[str, Any] = {}  # what contenders add to the result
transformers.logging.set_verbosity_error()


def parser(description: str, model: str, tokens: int) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    arguments.add_argument("--model", choices=CONFIGS, default=model, help="the shape of the model")
    arguments.add_argument("--tokens", type=int, default=tokens, help="the limit on source tokens")
    arguments.add_argument("--peers", nargs="*", metavar="WORD", help="only the peers with such a word in their name")
    arguments.add_argument("--operations", choices=get_args(Operations), default="auto", help="that we use")
    return arguments


def random_model(name: str, attention: str = "sdpa", **changes: Any) -> Any:
    torch.manual_seed(0)
    config = CONFIGS[name]()
    config.update(changes)
    with DEVICE:
        model = transformers.AutoModelForSeq2SeqLM.from_config(config, attn_implementation=attention)
    if name.startswith("mt5"):
        model.lm_head.weight = torch.nn.Parameter(0.03 * torch.randn_like(model.lm_head.weight))
    return model


def random_rows(count: int, source_limit: int, seed: int = 0) -> Examples:
    generator = np.random.default_rng(seed)

    def draw(quantiles: list[int], limit: int) -> list[np.ndarray]:
        lengths = np.interp(generator.permutation(count) + 0.5, np.linspace(0, count, len(quantiles)), quantiles)
        return [np.append(generator.integers(3, 32000, min(int(length), limit) - 1), 1) for length in lengths]

    columns = {
        "source_ids": draw(SOURCE_QUANTILES, source_limit),
        "hint_edges": [[0, 0, 0]] * count,
        "target_ids": draw(TARGET_QUANTILES, TARGET_LIMIT),
    }
    return Examples(pa.table(columns, pa.schema(map(PROMPT_COLUMNS.field, columns))))


def padded(sequences: list[np.ndarray], filler: int, length: int | None = None, multiple: int = 8) -> torch.Tensor:
    length = length or -(-max(map(len, sequences)) // multiple) * multiple
    rows = [np.pad(sequence, (0, length - len(sequence)), constant_values=filler) for sequence in sequences]
    return torch.tensor(np.stack(rows), dtype=torch.long, device=DEVICE)


def now() -> float:
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


def peak_memory_gib() -> float:
    if ON_GPU:
        return torch.cuda.max_memory_reserved() / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(contenders: dict[str, Callable[[], float]], words: list[str] | None = None) -> dict[str, float]:
    """Each contender's rate. On a CPU each runs in a process of its own, so that none inherits another's heap."""
    rates = {}
    for name, run in contenders.items():
        if words is None or any(word in name for word in words):
            if ON_GPU:
                rates[name], PEAKS[name], notes = _measure_one(run)
            else:
                with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                    rates[name], PEAKS[name], notes = process.submit(_measure_one, run).result()
            NOTES.update(notes)
            print(f"{name}: {rates[name]}", file=sys.stderr, flush=True)
    return rates


def _measure_one(run: Callable[[], float]) -> tuple[float, float, dict[str, Any]]:
    if ON_GPU:
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    return round(run(), 3), round(peak_memory_gib(), 1), NOTES


def finish(**result: Any) -> None:
    device = torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} CPU cores"
    print(
        json.dumps({**result, **NOTES, "peak_memory_gib": PEAKS["ours"], "peaks_gib": PEAKS, "device": device}),
        flush=True,
    )
