"""What the model reads and should write: `summarize:`, the verdict, the speaker, the claim and the extract."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from factsum_ray.config import PromptSettings
from factsum_ray.corpus.reasons import restates
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.corpus.verdicts import normalise_verdict
from factsum_ray.seq2seq.vocabulary import Vocabulary

PROMPT_COLUMNS = pa.schema(
    [
        ("source_ids", pa.large_list(pa.int32())),
        ("hint_edges", pa.list_(pa.int32(), 3)),  # the verdict lies between the first two, the speaker the last two
        ("target_ids", pa.large_list(pa.int32())),
        ("tokens_before", pa.int32()),
        ("tokens_after", pa.int32()),
        ("source_length", pa.int32()),
        ("target_length", pa.int32()),
    ]
)


def add_prompts(table: pa.Table, vocabulary: Vocabulary, settings: PromptSettings) -> pa.Table:
    """Adds `PROMPT_COLUMNS` to reports that have been cut and ranked."""
    rows = table.select(
        ["claim", "speaker", "verdict", "justification", "language", "sentences", "lof", "kept", "score"]
    )
    records = rows.to_pylist()
    texts = [(_head(row, settings), row["sentences"], _target_sentences(row, settings)) for row in records]
    # One call for all texts, which the tokenizer spreads over the cores.
    encoded = iter(vocabulary.encode([text for parts in texts for part in parts for text in part]))
    prompts = [
        _prompt(row, vocabulary, settings, *(_take(encoded, len(part)) for part in parts))
        for row, parts in zip(records, texts, strict=True)
    ]
    for field in PROMPT_COLUMNS:
        table = table.append_column(field, pa.array([prompt[field.name] for prompt in prompts], field.type))
    return table


def _head(row: dict[str, Any], settings: PromptSettings) -> list[str]:
    verdict = normalise_verdict(row["verdict"]) or row["verdict"]
    return [
        "summarize:",
        f"verdict: {verdict};" if settings.verdict and verdict else "",
        f"{row['speaker']}:" if settings.speaker and row["speaker"] else "",
        row["claim"] if settings.claim else "",
    ]


def _target_sentences(row: dict[str, Any], settings: PromptSettings) -> list[str]:
    sentences = split_sentences(row["justification"], row["language"])
    if settings.target == "whole":
        return sentences
    # A justification that only restates the claim stays whole: a training row needs a target.
    return [sentence for sentence in sentences if not restates(sentence, row["claim"])] or sentences


def _take(items: Iterator[np.ndarray], count: int) -> list[np.ndarray]:
    return [next(items) for _ in range(count)]


def _prompt(
    row: dict[str, Any],
    vocabulary: Vocabulary,
    settings: PromptSettings,
    head: list[np.ndarray],
    sentences: list[np.ndarray],
    justification: list[np.ndarray],
) -> dict[str, Any]:
    task, verdict, speaker, claim = head
    limit = settings.source_tokens
    # However long the rest is, the report keeps a part of the limit.
    start = [vocabulary.opening, task, verdict[: limit // 8], speaker[: limit // 8], claim[: limit // 3]]
    room = limit - sum(map(len, start)) - len(vocabulary.closing)
    lengths = np.array([len(sentence) for sentence in sentences])
    chosen = np.flatnonzero(row["kept"])
    tokens_after = int(lengths[chosen].sum())
    if settings.overflow != "truncate":
        weakness = np.array(row["lof"]) if settings.overflow == "lof" else -np.array(row["score"])
        chosen = chosen[fit_strongest(lengths[chosen], weakness[chosen], room)]
    extract = np.concatenate([sentences[index] for index in chosen])[:room]
    source = np.concatenate([*start, extract, vocabulary.closing])
    target = _target(justification, vocabulary, settings)
    return {
        "source_ids": source,
        "hint_edges": np.cumsum([len(part) for part in start])[1:4],
        "target_ids": target,
        "tokens_before": int(lengths.sum()),
        "tokens_after": tokens_after,
        "source_length": len(source),
        "target_length": sum(map(len, justification)),
    }


def fit_strongest(lengths: np.ndarray, weakness: np.ndarray, room: int) -> list[int]:
    """In their own order, the strongest sentences that fit; the strongest alone if none does."""
    order = np.argsort(weakness, kind="stable").tolist()
    chosen = []
    for index in order:
        if lengths[index] <= room:
            chosen.append(index)
            room -= lengths[index]
    return sorted(chosen) or order[:1]


def _target(sentences: list[np.ndarray], vocabulary: Vocabulary, settings: PromptSettings) -> np.ndarray:
    if not sentences:
        return np.zeros(0, np.int32)
    room = settings.target_tokens - len(vocabulary.opening) - len(vocabulary.closing)
    if settings.overflow != "truncate":
        # A model that is shown targets ending mid-sentence learns to write them.
        whole = int((np.cumsum([len(sentence) for sentence in sentences]) <= room).sum())
        if not whole:
            return np.concatenate([vocabulary.opening, sentences[0][:room]])
        sentences = sentences[:whole]
    return np.concatenate([vocabulary.opening, np.concatenate(sentences)[:room], vocabulary.closing])
