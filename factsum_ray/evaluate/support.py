"""How well a report supports each sentence of a summary, by its words and by an entailment model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from factsum_ray.config import CheckSettings
from factsum_ray.corpus.languages import get_language
from factsum_ray.evaluate.faithfulness import Guard

if TYPE_CHECKING:
    from factsum_ray.evaluate.entailment import EntailmentModel

# The weights below were chosen on the tuning half of benchmarks/support.py, for a threshold of 0.5.
NEUTRAL_CREDIT = 0.5  # small models call many sound paraphrases neutral, so shared words earn part of that chance
UNKNOWN_NAME = 0.5
INVENTED = 0.45  # the most support for a sentence with a number or a quotation that the report lacks


@dataclass(frozen=True)
class Support:
    """One sentence's evidence, and how far it bears the sentence out."""

    evidence: list[int]  # places of the report's sentences, best first
    score: float = 1.0
    judge: str = ""  # "entailment" or "words"; empty for the report's own sentence and for the claim
    ceiling: float = 1.0

    def among(self, judged: int) -> float:
        """The support from 0 to 1, in a summary that has this many judged sentences.

        Each further sentence is another chance of a false alarm from the model, so a long summary's scores are raised.
        """
        power = 1 / math.sqrt(judged) if self.judge == "entailment" else 1
        return min(self.ceiling, self.score**power)


def find_support(sentences: Sequence[tuple[Guard, str]], settings: CheckSettings) -> list[Support]:
    """The support of each sentence. The model is loaded only for one that is not the report's own or the claim."""
    found: dict[int, Support] = {}
    waiting: dict[int, list[int]] = {}
    for place, (guard, sentence) in enumerate(sentences):
        if copied := guard.source.copied_from(sentence):
            found[place] = Support(copied)
            continue
        evidence = guard.source.supporting(sentence)
        if guard.claim.is_quoted_by(sentence, guard.speaker):
            found[place] = Support(evidence)
        elif _model_for(guard.language, settings):
            waiting[place] = evidence
        else:
            found[place] = _judged(guard, sentence, evidence, None)
    if waiting and (model := _model_for(sentences[min(waiting)][0].language, settings)):
        pairs = [(_premise(*sentences[place]), sentences[place][1]) for place in waiting]
        for (place, evidence), chances in zip(waiting.items(), model.judge(pairs).tolist(), strict=True):
            found[place] = _judged(*sentences[place], evidence, chances)
    return [found[place] for place in range(len(sentences))]


def is_tried_for(language: str, settings: CheckSettings) -> bool:
    """Whether the entailment model is loaded for this language. The default one is known to read English only."""
    return bool(settings.model) and (settings.model != CheckSettings().model or get_language(language).code == "en")


def _model_for(language: str, settings: CheckSettings) -> "EntailmentModel | None":
    if not settings.model or not is_tried_for(language, settings):
        return None
    from factsum_ray.evaluate.entailment import load_entailment

    model = load_entailment(settings.model)
    return model if model.reads(language) else None


def _premise(guard: Guard, sentence: str) -> str:
    """The closest report sentences in their order, after the claim if the sentence says who made it."""
    parts = [guard.sentences[place] for place in sorted(guard.source.closest(sentence))]
    if guard.claim.is_restated_by(sentence) and not guard.claim.is_asserted_by(sentence):
        parts.insert(0, f"{guard.speaker}: {guard.claim.text}")
    return " ".join(parts)


def _judged(guard: Guard, sentence: str, evidence: list[int], chances: Sequence[float] | None) -> Support:
    source = guard.source
    shared = source.share_found(sentence)
    if chances:
        entailed, neutral = chances
        score = entailed + NEUTRAL_CREDIT * neutral * shared
    else:
        score = shared
    if any(source.unknown_names(sentence)):
        score *= UNKNOWN_NAME
    invented = source.unsupported_numbers(sentence) or source.unsupported_quotations(sentence)
    doubtful = invented or (not chances and source.is_denied(sentence))
    return Support(evidence, score, "entailment" if chances else "words", INVENTED if doubtful else 1.0)
