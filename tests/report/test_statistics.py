from itertools import islice, product
from string import ascii_lowercase

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.errors import FactsumError
from factsum_ray.report.statistics import CorpusStatistics


def test_counts(make_row):
    czech = make_row(15, split="train", verdict="", language="cs", justification="Daně se zvýšily, protože 2020")
    found = CorpusStatistics.of(pa.Table.from_pylist([make_row(0), czech]))
    assert found.totals == {
        "reports": 2,
        "claims": 2,
        "training_claims": 1,
        "sentences": 6,
        "kept_sentences": 4,
        "tokens_before": 75,
        "tokens_after": 55,
    }
    assert (found.splits, found.verdicts) == ({"test": 1, "train": 1}, {"false": 1})
    assert (found.tokens_before, found.tokens_after) == ({3: 1, 4: 1}, {2: 1, 3: 1})
    assert found.lof.total() == 6
    assert found.dropped_words == {"mayor": 2, "spoke": 2, "reporters": 2}
    assert set(found.justification_words) == {"records", "show", "taxes", "rose", "daně", "zvýšily"}


@given(st.integers(0, 20))
def test_shards_add_up_to_the_whole_and_survive_json(make_row, cut):
    table = pa.Table.from_pylist([make_row(number) for number in range(20)])
    shards = [CorpusStatistics.from_json(CorpusStatistics.of(part).to_json()) for part in (table[:cut], table[cut:])]
    assert sum(shards, CorpusStatistics()) == CorpusStatistics.of(table)


def test_size_is_bounded_and_common_words_stay(make_row):
    rare = map("".join, product(ascii_lowercase, repeat=4))
    total = CorpusStatistics()
    for number in range(5):
        row = make_row(
            number, justification=" ".join(islice(rare, 3000)) + " budget budget", tokens_before=10**9 * number
        )
        total += CorpusStatistics.of(pa.Table.from_pylist([row]))
    assert len(total.justification_words) == 2500
    assert total.justification_words["budget"] == 10
    assert total.tokens_before == {0: 1, 2000: 4}


def test_another_format_is_refused():
    with pytest.raises(FactsumError, match="format 2"):
        CorpusStatistics.from_json('{"format": 2}')
