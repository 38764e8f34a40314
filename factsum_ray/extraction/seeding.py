"""Randomness that follows from a report's text, so that it is the same in any shard, order or process."""

from hashlib import blake2b

import numpy as np


def text_seed(text: str, seed: int) -> int:
    return int.from_bytes(blake2b(f"{seed} {text}".encode(), digest_size=4).digest())


def text_random(text: str, seed: int) -> np.random.Generator:
    return np.random.default_rng(text_seed(text, seed))
