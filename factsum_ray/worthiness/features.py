"""What can be measured of one sentence: the four nutritional-label groups, readability, and cues in its wording."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

import numpy as np
from textblob.en import parser, sentiment
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
from wordfreq import zipf_frequency

from factsum_ray.worthiness.lexicons import TOPICS, WORDING

MEASURED_CHARACTERS = 2000  # of a sentence: VADER is quadratic
RARE_ZIPF = 4  # ten uses in a million words
LONG_WORD = 7  # letters, as LIX counts
# As the Penn Treebank cuts words, which the tagger's lexicon follows.
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|[^\W\d_]+(?:-[^\W\d_]+)*|\S")
_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_emotions = cache(SentimentIntensityAnalyzer)


def spelt_words(text: str) -> list[str]:
    """The words as word2vec vocabularies spell them: in their own case, with contractions whole."""
    return _WORD.findall(text.replace("’", "'"))


class Tagged:
    """A sentence with its words' Penn Treebank tags."""

    def __init__(self, text: str) -> None:
        text = text[:MEASURED_CHARACTERS].replace("’", "'")
        self.text = text.capitalize() if text.isupper() else text  # or every word of a caption would be a name
        self.lower = self.text.lower()
        self.tokens = parser.find_tags(_TOKEN.findall(self.text))
        self.words = [(token, tag) for token, tag in self.tokens if token[-1].isalnum()]
        self.tags = Counter(tag for _, tag in self.words)

    def count(self, *tags: str) -> int:
        return sum(self.tags[tag] for tag in tags)

    def share(self, count: float) -> float:
        return count / max(len(self.words), 1)


def factuality(sentence: Tagged) -> dict[str, float]:
    """Facts come with names, numbers and the past tense; opinions with modals and subjective adjectives."""
    names = sum(is_name for is_name, _ in groupby(tag.startswith("NNP") for _, tag in sentence.tokens))
    return {
        "names": math.log1p(names),
        "numbers": math.log1p(sum(tag == "CD" and word.lower() != "one" for word, tag in sentence.words)),
        "past tense": math.log1p(sentence.count("VBD", "VBN")),
        "comparison": math.log1p(sentence.count("JJR", "JJS", "RBR", "RBS")),
        "nouns": sentence.share(sentence.count("NN", "NNS")),
        "pronouns": sentence.share(sentence.count("PRP", "PRP$")),
        "modals": sentence.share(sentence.count("MD")),
        "subjectivity": sentiment([word.lower() for word, _ in sentence.tokens])[1],
    }


def emotion(sentence: Tagged) -> dict[str, float]:
    scores = _emotions().polarity_scores(sentence.text)
    return {"positive": scores["pos"], "negative": scores["neg"], "intensity": abs(scores["compound"])}


def controversy(sentence: Tagged) -> dict[str, float]:
    return {"topics": math.log1p(len(topics(sentence.lower)))}


def topics(text: str) -> list[str]:
    return [topic for topic, pattern in TOPICS.items() if pattern.search(text.lower())]


def technicality(sentence: Tagged) -> dict[str, float]:
    """Domain terms: nouns and adjectives that are rare in general English, and compounds of nouns."""
    terms = [word for word, tag in sentence.words if tag in ("NN", "NNS", "JJ") and word.isalpha()]
    runs = groupby(tag in ("NN", "NNS") for _, tag in sentence.tokens)
    return {
        "rare terms": math.log1p(sum(zipf_frequency(word, "en", "small") < RARE_ZIPF for word in terms)),
        "compounds": math.log1p(sum(is_noun and len(list(run)) > 1 for is_noun, run in runs)),
    }


def readability(sentence: Tagged) -> dict[str, float]:
    """Two indices that count letters, and so need no dictionary of syllables."""
    lengths = [len(word) for word, _ in sentence.words]
    return {
        "length": math.log1p(len(lengths)),
        "ARI": float(np.clip(4.71 * sentence.share(sum(lengths)) + 0.5 * len(lengths) - 21.43, 0, 20)),
        "LIX": min(len(lengths) + 100 * sentence.share(sum(length >= LONG_WORD for length in lengths)), 80),
    }


def cues(sentence: Tagged) -> dict[str, float]:
    found = {name: float(bool(pattern.search(sentence.lower))) for name, pattern in WORDING.items()}
    found["amount"] = max(found["amount"], any(sign in sentence.text for sign in "%$£€"))
    return found | {"question": float("?" in sentence.text[-3:])}


Group = Callable[[Tagged], dict[str, float]]
NUTRITION: tuple[Group, ...] = (factuality, emotion, controversy, technicality)
EVERY_GROUP = (*NUTRITION, readability, cues)


def measure(texts: Sequence[str], groups: Sequence[Group]) -> np.ndarray:
    """A row for each sentence, and a column for each of `feature_names`."""
    rows = [[value for group in groups for value in group(tagged).values()] for tagged in map(Tagged, texts)]
    return np.array(rows, float)


def feature_names(groups: Sequence[Group]) -> list[str]:
    return [name for group in groups for name in group(Tagged(""))]
