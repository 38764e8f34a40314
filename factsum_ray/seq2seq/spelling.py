"""Letters that a vocabulary lacks. T5 would write "Peña" as "Pea", so it reads "Pena" and we put the tilde back."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

from anyascii import anyascii

STAND_INS = {"<": " less than ", "{": "(", "}": ")", "§": " Section ", "~": " about ", "`": "'", "\\": "/"}
WORD = re.compile(r"\w+")


class Spelling:
    def __init__(self, knows: Callable[[str], bool]) -> None:
        self.knows = cache(knows)

    def fold(self, text: str) -> str:
        """The text in letters that the vocabulary has."""
        for letter in set(text):
            if not self.knows(letter):
                text = text.replace(letter, "".join(filter(self.knows, STAND_INS.get(letter) or anyascii(letter))))
        return text

    def restorer(self, source: str) -> Callable[[str], str]:
        """A function that gives folded words the spelling that they most often have in `source`."""
        unknown = {letter for letter in set(source) if letter.isalnum() and not self.knows(letter)}
        counts = Counter(WORD.findall(source) if unknown else ())
        originals = {}
        for word, count in reversed(counts.most_common()):
            if not unknown.isdisjoint(word) and count >= counts[folded := self.fold(word).strip()] and folded:
                originals[folded] = word
        if not originals:
            return lambda text: text
        choices = "|".join(map(re.escape, sorted(originals, key=len, reverse=True)))
        pattern = re.compile(rf"(?<!\w)(?:{choices})(?!\w)")
        return lambda text: pattern.sub(lambda match: originals[match[0]], text)
