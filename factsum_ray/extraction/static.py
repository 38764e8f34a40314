"""Static vectors: one vector a token, distilled once from an embedder; a sentence is the sum of its tokens'."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from filelock import FileLock
from scipy.sparse import csr_array

from factsum_ray import progress
from factsum_ray.config import Precision
from factsum_ray.errors import FactsumError
from factsum_ray.extraction.pretrained import plain_tokenizer, tokenise
from factsum_ray.store.models import cache_folder, model_revision

FORMAT = 1
HALF_WEIGHT_RANK = 100
TOKENS_AT_ONCE = 8192


class StaticEncoder:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = plain_tokenizer((folder / "tokenizer.json").read_text("utf-8"))
        self.table = np.load(folder / "vectors.npy", mmap_mode="r")  # mapped, so that workers share one copy
        self.known: dict[str, list[int]] = {}

    def encode(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        ids, lengths = tokenise(self.tokenizer, [text for group in groups for text in group], self.known)
        rows = (np.ones(len(ids), np.float32), ids, np.append(0, lengths.cumsum()))
        return csr_array(rows, shape=(len(lengths), len(self.table))) @ self.table


def load_static(model: str, precision: Precision) -> StaticEncoder:
    cache = cache_folder()
    folder = cache / f"static-{FORMAT}-{model_revision(model)}-{precision}"
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=cache) as scratch:
            if not folder.is_dir():  # another worker may have made it while this one waited
                unfinished = Path(scratch, "static")
                _distil(model, precision, unfinished)
                unfinished.rename(folder)
    return StaticEncoder(folder)


def _distil(model: str, precision: Precision, folder: Path) -> None:
    from factsum_ray.extraction.sbert import load_sbert

    progress.say(f"static: distilling token vectors from {model}; this happens once")
    encoder = load_sbert(model, precision)
    if encoder.tokenizer is None:
        raise FactsumError(f"{model} has no subword vocabulary to distil: set extract.vectors=sbert")
    decoded = encoder.tokenizer.decode_batch([[token] for token in range(encoder.tokenizer.get_vocab_size())])
    texts = [text.removeprefix("##").strip() for text in decoded]
    table = np.concatenate(
        [encoder.encode([texts[start : start + TOKENS_AT_ONCE]]) for start in range(0, len(texts), TOKENS_AT_ONCE)]
    )
    table -= table.mean(axis=0, dtype=np.float64).astype(np.float32)
    table *= _weights(texts)[:, None]
    folder.mkdir()
    np.save(folder / "vectors.npy", table)
    encoder.tokenizer.save(str(folder / "tokenizer.json"))


def _weights(texts: list[str]) -> np.ndarray:
    """Smooth inverse frequency (Arora et al. 2017) with no corpus: vocabularies list their words commonest first."""
    rank = np.cumsum([len(text) > 1 and text.isalpha() for text in texts]) + 1
    return np.array([bool(text) for text in texts]) * rank / (rank + HALF_WEIGHT_RANK)
