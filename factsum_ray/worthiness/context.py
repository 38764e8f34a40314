"""What a sentence's surroundings say: how claim-like its neighbours are, and whether its speaker is a host."""

from collections.abc import Sequence

import numpy as np

CONTEXT = ("previous", "next", "passage", "host")
PASSAGE_REACH = 5  # sentences on either side
PRIOR_SENTENCES = 5  # a speaker who has said little counts as an average one


def context(speakers: Sequence[str], claim_scores: np.ndarray, hosting: np.ndarray) -> np.ndarray:
    """A column for each of `CONTEXT`. `hosting` marks questions and courtesies, which is what moderators say."""
    numbers: dict[str, int] = {}
    who = np.array([numbers.setdefault(speaker.casefold(), len(numbers)) for speaker in speakers])
    usual = claim_scores.mean()  # stands in for a neighbour who is missing, or is someone else
    goes_on = who[1:] == who[:-1]
    before = np.append(usual, np.where(goes_on, claim_scores[:-1], usual))
    after = np.append(np.where(goes_on, claim_scores[1:], usual), usual)
    padded = np.pad(claim_scores, PASSAGE_REACH, constant_values=usual)
    passage = (np.convolve(padded, np.ones(2 * PASSAGE_REACH + 1), "valid") - claim_scores) / (2 * PASSAGE_REACH)
    host = (np.bincount(who, hosting) + PRIOR_SENTENCES * hosting.mean()) / (np.bincount(who) + PRIOR_SENTENCES)
    return np.column_stack([before, after, passage, host[who]])
