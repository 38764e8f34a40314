"""Chooses the sentences that decide a verdict, from those that the ranker scores highest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.verdicts import normalise_verdict
from factsum_ray.corpus.words import lemmas
from factsum_ray.evaluate.checkers import Report
from factsum_ray.writers.standalone import Piece, Pieces

PASSAGES = 12
PASSAGE_SENTENCES = 2
USUAL_WORDS = 70
EXTRA_WORDS = 10
ANSWER = 0.35
AGREES = 0.25
OPPOSES = 0.6
QUOTED = 0.3
UNINTRODUCED = 0.8
CONCLUSION = 1.15
VERDICT_REASON = 1.8
ADJACENT = 0.03
REPEAT = 1.0
SAME = 0.6
RELEVANCE = 0.3
NO_CHALLENGE = 0.5


@dataclass(frozen=True)
class Candidate:
    piece: Piece
    words: int
    content: frozenset[str]
    worth: float
    answer: float
    challenges: bool
    needs: frozenset[str]


def ranked_choices(report: Report, pieces: Pieces, words: int, sentences: int) -> Iterator[list[Piece]]:
    row = report.row
    verdict = normalise_verdict(row["verdict"])
    language = get_language(row["language"])
    claim = frozenset(lemmas(row["claim"], language.code))
    headings = [i for i, s in enumerate(row["sentences"]) if language.prose.conclusion_heading.fullmatch(s)]
    concluding = headings[-1] if headings else len(row["sentences"])
    against = verdict in {"false", "mostly false", "half true", "unverifiable"}

    def candidate(piece: Piece) -> Candidate:
        cues, text = piece.cues, piece.alone or piece.in_place
        length = len(pieces.write([piece], row["claim"])[0][0].split()) if piece.alone else len(text.split())
        content = frozenset(lemmas(text, language.code))
        share = len(content & claim) / max(len(claim), 1)
        about = min(1, 0.2 + 1.2 * share + 0.4 * (cues.names_claimant or cues.claim_noun)) * (1 - 0.4 * cues.quoted)
        challenges = report.guard.challenges(text) and (cues.refutation or cues.denial or bool(language.phrases.contrast.search(text.lower())))
        denies = challenges * max(cues.refutation, 0.6 * cues.denial, 0.4)
        confirms = cues.confirmation * (not cues.refutation) * (0.5 if cues.denial else 1)
        figures = any(word.isdigit() and not 1900 <= int(word) <= 2100 for word in content & claim if word.isascii())
        worth = row["score"][piece.index] * (len(text.split()) + EXTRA_WORDS) * (1 - QUOTED * cues.quoted)
        worth *= 1 + RELEVANCE * min(share, 0.6)
        if against:
            answer = denies
            if verdict != "half true" and confirms and not denies:
                worth *= OPPOSES
        elif verdict:
            answer = max(confirms, 0.5 * figures * (not denies))
            worth *= 1 - (1 - OPPOSES) * denies * (1 if verdict == "true" else 0.5)
        else:
            answer = 0.6 * max(denies, confirms)
        answer *= about
        worth *= 1 + AGREES * answer
        if cues.restates and not (denies or confirms):
            worth *= 0.5 if not against and verdict else 0
        worth *= CONCLUSION if cues.conclusion else 1
        worth *= VERDICT_REASON if piece.from_rating or piece.index > concluding else 1
        needs = frozenset(lemmas(" ".join(language.prose.definite.findall(text)), language.code)) - claim
        return Candidate(piece, length, content, worth, answer, challenges, needs)

    candidates: dict[int, Candidate] = {}
    passages = []
    for index in range(len(row["sentences"])):
        passage = pieces.passage(index, min(PASSAGE_SENTENCES, sentences))
        for piece in passage:
            if piece.index not in candidates:
                candidates[piece.index] = candidate(piece)
        if passage and all(candidates[piece.index].worth > 0 for piece in passage):
            passages.append(frozenset(piece.index for piece in passage))

    def density(passage: frozenset[int]) -> float:
        members = [candidates[i] for i in passage]
        return sum(c.worth for c in members) / (sum(c.words for c in members) + 5) * (1 + ANSWER * max(c.answer for c in members))

    passages.sort(key=density, reverse=True)
    best = passages[:PASSAGES]
    if against:
        best += [p for p in passages[PASSAGES:] if any(candidates[i].challenges for i in p)][:2]
    choices = {frozenset[int]()}
    for passage in best:
        choices |= {
            joined
            for choice in choices
            if len(joined := choice | passage) <= sentences and (not choice or sum(candidates[i].words for i in joined) <= words)
        }

    def value(choice: Sequence[Candidate]) -> float:
        worth, seen = 0.0, frozenset[str]()
        for c in choice:
            worth += c.worth * (UNINTRODUCED if c.needs - seen else 1)
            seen |= c.content
        for a, b in combinations(choice, 2):
            shared = len(a.content & b.content) / max(min(len(a.content), len(b.content)), 1)
            worth -= min(a.worth, b.worth) * (REPEAT * shared**2 if shared < SAME else 1)
            worth += ADJACENT * (a.worth + b.worth) * (b.piece.index == a.piece.index + 1)
        length = sum(c.words for c in choice)
        worth *= 1 + ANSWER * max(c.answer for c in choice)
        if against and not any(c.challenges for c in choice):
            worth *= NO_CHALLENGE
        if length > words:
            worth *= 0.3
        if len(choice) == 1:
            worth *= 0.7
        return worth / (length + USUAL_WORDS)

    lists = [[candidates[i] for i in indexes] for indexes in sorted(map(sorted, choices)) if indexes]
    for choice in sorted(lists, key=value, reverse=True):
        yield [c.piece for c in choice]
