"""From a model's candidates to the one summary that an editor sees, or to an extractive draft when none is sound."""

from typing import Any

import numpy as np
import pyarrow as pa

from factsum_ray.config import DecodeSettings
from factsum_ray.evaluate.consensus import consensus_scores
from factsum_ray.evaluate.faithfulness import GRAVE, Guard
from factsum_ray.extract.draft import ONE_SENTENCE_WORDS, extractive_draft

SUMMARY_COLUMNS = pa.schema(
    [
        ("summary", pa.string()),
        ("method", pa.string()),
        ("evidence", pa.list_(pa.struct([("text", pa.string()), ("sentences", pa.list_(pa.int32()))]))),
        ("flags", pa.list_(pa.struct([("kind", pa.string()), ("text", pa.string())]))),
        ("extractive", pa.string()),
    ]
)
FLAG_COST = 0.1  # off the consensus score, for each unsupported number, name or quotation
DRAFT_ATTEMPTS = 8


def add_summaries(ranked: pa.Table, settings: DecodeSettings, words: int | None) -> pa.Table:
    """Adds `SUMMARY_COLUMNS`. `words` is the usual length of people's texts. Rows without `candidates` get drafts."""
    results = [_summarise(row, settings, words) for row in ranked.to_pylist()]
    for field in SUMMARY_COLUMNS:
        ranked = ranked.append_column(field, pa.array([result[field.name] for result in results], field.type))
    return ranked


def _summarise(row: dict[str, Any], settings: DecodeSettings, words: int | None) -> dict[str, Any]:
    headline = bool(words and words <= ONE_SENTENCE_WORDS and not (row["claim"] or row["verdict"]))
    judge = Guard(row, row["sentences"], headline)
    # When the verdict is withheld it has no say in the choice, but the flags still hold the result against it.
    guard = judge if settings.verdict else Guard(row | {"verdict": ""}, row["sentences"], headline)
    draft = _draft(row, guard, words)
    candidates = row.get("candidates") or []
    if settings.guard:
        candidates = [text for text in map(guard.repair, candidates) if text]
    written = None
    if candidates:
        scores = consensus_scores(candidates, "" if headline else draft, words)
        written = _best_sound(candidates, scores, guard) if settings.guard else candidates[scores.argmax()]
    summary = draft if written is None else written
    return {
        "summary": summary,
        "method": "extractive" if written is None else "model",
        "evidence": judge.evidence(summary),
        "flags": judge.flags(summary),
        "extractive": draft,
    }


def _best_sound(candidates: list[str], scores: np.ndarray, guard: Guard) -> str | None:
    best, best_score = None, -np.inf
    for index in np.argsort(-scores, kind="stable"):
        if scores[index] <= best_score:  # flags only lower a score, so no later candidate can win
            break
        flags = guard.flags(candidates[index])
        score = scores[index] - FLAG_COST * len(flags)
        if score > best_score and not any(flag["kind"] in GRAVE for flag in flags):
            best, best_score = candidates[index], score
    return best


def _draft(row: dict[str, Any], guard: Guard, words: int | None) -> str:
    """Sentences that are each allowed can still be wrong together, as when none of them answers a false claim."""
    barred: set[str] = set()
    for _ in range(DRAFT_ATTEMPTS):
        places = extractive_draft(row, lambda sentence: sentence not in barred and guard.allows(sentence), words)
        sentences = [row["sentences"][place] for place in places]
        draft = " ".join(sentences)
        faults = [flag["text"] for flag in guard.flags(draft) if flag["kind"] in GRAVE]
        if not faults or not sentences:
            return draft
        culprits = [
            sentence for sentence in sentences if any(sentence in fault or fault in sentence for fault in faults)
        ]
        barred.update(culprits[:1] or sentences[-1:])
    return ""
