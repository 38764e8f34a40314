"""The people whom a report names in full, so that a draft can introduce those whom it would call by surname alone."""

import re
from collections.abc import Collection, Sequence

from factsum_ray.corpus.languages import FULL_NAME, NAME, Language
from factsum_ray.corpus.quotations import quoting
from factsum_ray.corpus.words import is_common_word

ROLE_WORDS = 12
_FULL_NAME = re.compile(rf"(?=\b({FULL_NAME})(?![\w-]| {NAME}))")
_NAME = re.compile(rf"\b{NAME}")
_NAME_BEFORE = re.compile(rf"(?:\b({NAME})\.?|\bthe) $")


class People:
    def __init__(self, sentences: Sequence[str], speakers: Collection[str], language: Language) -> None:
        """`speakers` are surnames that are known to be people's."""
        self._sentences, self._speakers, self._language = sentences, speakers, language
        self._text = " ".join(sentences)
        self._mentions: dict[str, list[tuple[re.Match[str], int]]] = {}
        for index, sentence in enumerate(sentences):
            for match in _FULL_NAME.finditer(sentence):
                first, *_, surname = match[1].split()
                if first.lower() not in language.stop_words and (match.start() or not self._is_word(first)):
                    self._mentions.setdefault(surname, []).append((match, index))

    def is_person(self, surname: str) -> bool:
        """Whether one person in the report has this surname. "Texas" in "North Texas" is none."""
        mentions = self._mentions.get(surname, [])
        first_names = {match[1].split()[0] for match, _ in mentions}
        if len(first_names) != 1 or surname in self._speakers:
            return len(first_names) == 1
        (first,), name = first_names, mentions[0][0][1]
        opens_with_full_name = self._text.find(surname) == self._text.find(name) + len(name) - len(surname)
        return opens_with_full_name and self._text.count(first) == len(mentions) and not self._is_word(first)

    def only_name_in(self, sentence: str) -> str:
        """The surname of the one person whom the sentence names, if it has no other name."""
        names = {match[0] for match in _NAME.finditer(sentence) if match.start() or not self._is_word(match[0])}
        people = [name for name in names if self.is_person(name)]
        return people[0] if len(people) == 1 and names <= set(self._mentions[people[0]][0][0][1].split()) else ""

    def introduce(self, text: str, earlier: str) -> tuple[str, list[int]]:
        """The text with a full name and role for each surname that `earlier` lacks, and where they came from."""
        sources = []
        for surname in dict.fromkeys(_NAME.findall(text)):
            mention = re.search(rf"\b{surname}\b", text)
            if not mention or surname in earlier or not self.is_person(surname):
                continue
            before, after = text[: mention.start()], text[mention.end() :]
            previous = _NAME_BEFORE.search(before)
            is_bare = not previous or (
                not previous.start() and (previous[1] or "").lower() in self._language.stop_words
            )
            is_bare &= not (after[1:2].isupper() or any(match[1] in text for match, _ in self._mentions[surname]))
            if is_bare and not quoting(before).ends_inside:
                name, index = self._introduction(surname, after[:1])
                text = before + name + after
                sources.append(index)
        return text, sources

    def _introduction(self, surname: str, following: str) -> tuple[str, int]:
        """The person's name, with a role where one fits before the `following` character, and its sentence."""
        patterns, mentions = self._language.voices, self._mentions[surname]
        for match, index in mentions if following in {" ", "."} and surname in self._speakers else ():
            role = patterns.role.match(match.string, match.end(1))
            if role and len(role[1].split()) <= ROLE_WORDS:
                return f"{self._name(match)}, {role[1]}{',' * (following == ' ')}", index
            if title := patterns.title.search(match.string[: match.start()]):
                return title[0] + match[1], index
        return self._name(mentions[0][0]), mentions[0][1]

    def _name(self, match: re.Match[str]) -> str:
        """The matched name, with the first name before it if it has three."""
        previous = _NAME_BEFORE.search(match.string[: match.start()])
        first = previous[1] if previous and "." not in previous[0] else None
        is_first_name = first and first.istitle() and self._text.count(first) == 1 and not self._is_word(first)
        return f"{first} {match[1]}" if is_first_name else match[1]

    def _is_word(self, word: str) -> bool:
        return is_common_word(word, self._language.code)
