"""The things called ROUGE, each equal to its reference implementation. docs/metrics.md tells them apart."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, pairwise

from factsum_ray.corpus.languages import get_language, metrics_for
from factsum_ray.corpus.reasons import reasons_of
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.errors import FactsumError

Score = tuple[float, float, float]  # precision, recall and F, as fractions

REASONS = "rouge-reasons"
METRICS = (REASONS, "rouge", "rouge-thesis", "rouge-raw", "rouge-raw-published")
PARTS = ("p", "r", "f")

_BOUNDARY = re.compile(r"\b")
_SPACES = re.compile(r"\s+")
_PUBLISHED_CUTS = 32  # the SumeCzech script passes re.UNICODE, which is 32, as the count of both its substitutions


def measures(metric: str) -> tuple[str, ...]:
    """The names of the scores that a metric gives, in order."""
    if metric not in METRICS:
        raise FactsumError(f"unknown metric '{metric}': choose one of {', '.join(METRICS)}")
    return ("rouge1", "rouge2", "rougeL", *(["rougeLsum"] if metric in (REASONS, "rouge") else []))


def default_metrics(languages: Collection[str], has_claims: bool) -> tuple[str, ...]:
    """The languages' metrics, after `rouge-reasons` if the texts are fact-checks."""
    return (REASONS, *metrics_for(languages)) if has_claims else metrics_for(languages)


def can_score(metric: str, reference: str, language: str, claim: str) -> bool:
    """Whether the metric finds anything in the reference. One that only restates the claim has no reasons."""
    return bool(reasons_of(reference, claim, language) if metric == REASONS else reference.strip())


def score_pair(metric: str, reference: str, summary: str, language: str = "en", claim: str = "") -> dict[str, Score]:
    """Precision, recall and F of a summary under each of the metric's measures. An empty text scores 0."""
    return score_summaries(metric, reference, [summary], language, claim)[0]


def score_summaries(
    metric: str, reference: str, summaries: Iterable[str], language: str, claim: str = ""
) -> list[dict[str, Score]]:
    """`score_pair` for several summaries of one reference, which is read only once."""
    names = measures(metric)
    if metric == "rouge" and get_language(language).letters:
        raise FactsumError(f"'rouge' deletes non-ASCII letters, so it cannot score '{language}': use 'rouge-raw'")
    if metric == REASONS:
        reference, *summaries = (reasons_of(text, claim, language) for text in (reference, *summaries))
    gold = _read(metric, reference, language)
    compare = _compare_distinct if metric == "rouge-thesis" else _compare_clipped
    scores = []
    for summary in summaries:
        written = _read(metric, summary, language)
        values = compare(gold, written)
        if "rougeLsum" in names:
            values.append(_union_lcs(gold, written))
        scores.append(dict(zip(names, values, strict=True)))
    return scores


def mean_scores(metric: str, rows: Iterable[Sequence[str]]) -> dict[str, dict[str, float]]:
    """The mean in percent over rows of reference, summary, language and, for `rouge-reasons`, claim."""
    totals = {name: dict.fromkeys(PARTS, 0.0) for name in measures(metric)}
    count = 0
    for reference, summary, language, *rest in rows:
        claim = "".join(rest)
        if metric == REASONS and not can_score(metric, reference, language, claim):
            continue
        count += 1
        for name, score in score_pair(metric, reference, summary, language, claim).items():
            for part, value in zip(PARTS, score, strict=True):
                totals[name][part] += value
    if not count:
        wanted = "a justification with reasons" if metric == REASONS else "a justification"
        raise FactsumError(f"nothing to score: no row has {wanted} to compare a summary with")
    return {name: {part: 100 * total / count for part, total in parts.items()} for name, parts in totals.items()}


class _Tokens:
    """A token sequence, indexed for the bit-parallel longest common subsequence of Crochemore et al. (2001)."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = tokens
        self.all_bits = (1 << len(tokens)) - 1
        self.places: dict[str, int] = {}
        for place, token in enumerate(tokens):
            self.places[token] = self.places.get(token, 0) | 1 << place

    def _columns(self, other: Iterable[str]) -> Iterator[tuple[int, int]]:
        """For each token of `other`: the places that match it, and those where the LCS table's column steps up."""
        places, all_bits = self.places, self.all_bits
        level = all_bits
        for token in other:
            if matches := places.get(token, 0):
                rising = level & matches
                level = ((level + rising) | (level - rising)) & all_bits
            yield matches, level ^ all_bits

    def lcs_length(self, other: Iterable[str]) -> int:
        last = 0
        for _, steps in self._columns(other):
            last = steps
        return last.bit_count()

    def lcs_places(self, other: Iterable[str]) -> list[int]:
        """The places of one LCS, traced from the end. A tie skips this side's token, which decides the one found."""
        found = []
        ahead = self.all_bits
        for matches, steps in reversed(list(self._columns(other))):
            stops = (matches | steps) & ahead
            if not stops:
                break
            place = stops.bit_length() - 1
            if matches >> place & 1:
                found.append(place)
                ahead = (1 << place) - 1
            else:
                ahead = (2 << place) - 1
        return found


class _Text:
    """A tokenised text with the counts and indexes that the measures ask for."""

    def __init__(self, sentences: list[list[str]]) -> None:
        self.sentences = sentences
        self.tokens = list(chain.from_iterable(sentences))
        self.unigrams = Counter(self.tokens)
        self.bigrams = Counter(pairwise(self.tokens))

    @cached_property
    def whole(self) -> _Tokens:
        return _Tokens(self.tokens)

    @cached_property
    def by_sentence(self) -> list[_Tokens]:
        return [_Tokens(sentence) for sentence in self.sentences]


def _read(metric: str, text: str, language: str) -> _Text:
    if not text.strip():
        return _Text([])
    if metric == REASONS and get_language(language).letters:
        return _Text([_raw_tokens(sentence) for sentence in split_sentences(text, language)])
    if metric in (REASONS, "rouge"):
        stem_word = _word_stemmer()
        sentences = split_sentences(text, language)
        return _Text([[stem for word in sentence.split() for stem in stem_word(word)] for sentence in sentences])
    if metric == "rouge-thesis":
        # The `rouge` package counts white space between two full stops as one empty word.
        return _Text([piece.split() or [""] for piece in text.split(".") if piece])
    if metric == "rouge-raw":
        return _Text([_raw_tokens(text)])
    cut = _SPACES.sub(" ", _BOUNDARY.sub(" ", text, count=_PUBLISHED_CUTS), count=_PUBLISHED_CUTS)
    return _Text([cut.strip().lower().split(" ")])


def _raw_tokens(text: str) -> list[str]:
    return _BOUNDARY.sub(" ", text).lower().split()


@cache
def _word_stemmer() -> Callable[[str], list[str]]:
    """Google's tokenizer, remembering each word: Porter stemming is most of what `rouge-score` spends."""
    from rouge_score.tokenizers import DefaultTokenizer

    return lru_cache(maxsize=200_000)(DefaultTokenizer(use_stemmer=True).tokenize)


def _score(shared: int, gold: int, written: int) -> Score:
    return (shared / written, shared / gold, 2 * shared / (gold + written)) if shared else (0.0, 0.0, 0.0)


def _clipped(first: Counter, second: Counter) -> int:
    return sum(min(first[key], second[key]) for key in first.keys() & second.keys())


def _compare_clipped(gold: _Text, written: _Text) -> list[Score]:
    return [
        _score(_clipped(gold.unigrams, written.unigrams), len(gold.tokens), len(written.tokens)),
        _score(_clipped(gold.bigrams, written.bigrams), len(gold.tokens) - 1, len(written.tokens) - 1),
        _score(gold.whole.lcs_length(written.tokens), len(gold.tokens), len(written.tokens)),
    ]


def _compare_distinct(gold: _Text, written: _Text) -> list[Score]:
    in_order = {
        sentence.tokens[place]
        for sentence in written.by_sentence
        for other in gold.sentences
        for place in sentence.lcs_places(other)
    }
    return [
        _score(len(gold.unigrams.keys() & written.unigrams.keys()), len(gold.unigrams), len(written.unigrams)),
        _score(len(gold.bigrams.keys() & written.bigrams.keys()), len(gold.bigrams), len(written.bigrams)),
        _score(len(in_order), len(gold.unigrams), len(written.unigrams)),
    ]


def _union_lcs(gold: _Text, written: _Text) -> Score:
    """Summary-level LCS (Lin 2004, section 3.2), with no written token counted twice."""
    hits = Counter(
        sentence.tokens[place]
        for sentence in gold.by_sentence
        for place in {place for other in written.sentences for place in sentence.lcs_places(other)}
    )
    return _score(_clipped(hits, written.unigrams), len(gold.tokens), len(written.tokens))
