"""What the ranker knows of a report: figures for its terms and sentences, which mean the same in any language."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from factsum_ray.corpus.languages import get_language
from factsum_ray.corpus.sentences import paragraph_starts
from factsum_ray.extraction.analysis import FEATURES
from factsum_ray.extraction.columns import list_rows
from factsum_ray.extraction.cues import Cues, find_cues
from factsum_ray.extraction.terms import Terms, find_terms

_QUOTATION_MARK = re.compile('["“”„«»]')
_NUMBER = re.compile(r"\d+")


class ReportFeatures(NamedTuple):
    terms: Terms
    of_terms: np.ndarray
    of_sentences: np.ndarray


def analysed_rows(table: pa.Table) -> Iterator[dict[str, Any]]:
    """The rows, with `lof` and `features` as arrays."""
    texts = table.drop_columns(["lof", "features"]).to_pylist()
    for row, lof, features in zip(texts, list_rows(table["lof"]), list_rows(table["features"]), strict=True):
        yield row | {"lof": lof, "features": features.reshape(-1, len(FEATURES))}


def report_features(row: dict[str, Any], with_cues: bool) -> ReportFeatures:
    """The features of the report's terms and sentences. A ranker of format 1 reads them without the cues."""
    sentences, count = row["sentences"], len(row["sentences"])
    terms = find_terms(sentences)
    # Vectorisers differ in the scale of their cosines, so those count only against the rest of the report.
    likeness = _standardise(np.column_stack([row["features"], row["lof"]]))
    to_claim, to_report = likeness[:, FEATURES.index("to_claim")], likeness[:, FEATURES.index("to_report")]
    index = np.arange(count)
    place, lengths = index / count, terms.lengths + 1.0
    quotes = np.array([len(_QUOTATION_MARK.findall(sentence)) for sentence in sentences])
    uses, is_pair = np.bincount(terms.term), terms.is_pair
    in_claim, in_speaker = terms.count_in(row["claim"]) > 0, terms.count_in(row["speaker"]) > 0
    content = ~is_pair & ~terms.is_one_of(get_language(row["language"]).stop_words)
    claim_share = terms.sum_by_sentence(in_claim & content) / ((in_claim & content).sum() + 1)
    claim_pairs = terms.sum_by_sentence(in_claim & is_pair) / lengths
    line_starts = paragraph_starts(row["report"], sentences)

    of_terms = [
        is_pair,
        content,
        np.log(uses),
        uses > 1,
        np.full(len(uses), np.log(count)),
        in_claim,
        in_speaker,
        -terms.max_by_term(-place),
        terms.max_by_term(place),
        terms.max_by_term(to_claim),
        terms.max_by_term(to_report),
        terms.max_by_term(claim_pairs),
        terms.sum_by_term(quotes > 0) / uses,
    ]
    of_sentences = [
        *likeness.T,
        *neighbours(to_claim),
        to_claim == to_claim.max(),
        place,
        np.log1p(index),
        np.log(count - index),
        1 / (1 + index),
        1 / (count - index),
        np.full(count, np.log(count)),
        np.log(lengths),
        np.log1p(quotes),
        (quotes.cumsum() - quotes) % 2,
        np.log1p([len(_NUMBER.findall(sentence)) for sentence in sentences]),
        [sum(map(str.istitle, sentence.split())) for sentence in sentences] / lengths,
        [sentence[0].isalnum() for sentence in sentences],
        *([sentence.endswith(mark) for sentence in sentences] for mark in ".?:"),
        line_starts,
        np.roll(line_starts, -1),
        claim_share,
        claim_share - claim_share.max(),
        claim_share - np.maximum.accumulate(np.append(0, claim_share[:-1])),
        claim_pairs,
        claim_pairs - claim_pairs.max(),
        terms.sum_by_sentence(in_speaker & ~is_pair) > 0,
        terms.sum_by_sentence(content) / lengths,
        terms.sum_by_sentence(content * np.log(uses)) / lengths,
        terms.sum_by_sentence(is_pair & (uses > 1)) / lengths,
    ]
    if with_cues:
        cues = np.array(find_cues(row), np.float32).T
        column = dict(zip(Cues._fields, cues, strict=True))
        shared = ("restates", "claimant", "quoted", "narration", "denial", "refutation", "claim_noun", "conclusion")
        of_terms += [terms.sum_by_term(column[name]) / uses for name in shared]
        of_terms.append(np.log1p(terms.sum_by_term(1 - np.maximum(column["restates"], column["claimant"]))))
        nearby = ("restates", "claimant", "narration", "question", "heading", "contrast", "back_reference")
        of_sentences += [*cues, *(values for name in nearby for values in neighbours(column[name]))]
        of_sentences += [np.log1p(column[name].cumsum()) for name in ("restates", "narration", "heading")]
        of_sentences += [np.full(count, column[name].mean()) for name in ("denial", "refutation")]
    return ReportFeatures(terms, np.array(of_terms, np.float16).T, np.array(of_sentences, np.float32).T)


def neighbours(values: np.ndarray) -> list[np.ndarray]:
    """The value of the sentence before each, and of the one after."""
    return [np.append(0, values[:-1]), np.append(values[1:], 0)]


def _standardise(columns: np.ndarray) -> np.ndarray:
    return (columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-4)
