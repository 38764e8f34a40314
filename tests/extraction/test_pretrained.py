from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.extraction import pretrained


@given(st.lists(st.lists(st.text("abé .", max_size=12), min_size=1, max_size=4), max_size=6))
def test_remembered_words_change_no_token_and_stay_few(english_tokenizer, calls):
    tokenizer, known = english_tokenizer.backend_tokenizer, {}
    for texts in calls:
        with patch.object(pretrained, "KNOWN_WORDS", 3):
            ids, lengths = pretrained.tokenise(tokenizer, texts, known)
        plain = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
        assert (ids.tolist(), lengths.tolist()) == ([token for own in plain for token in own], list(map(len, plain)))
        assert len(known) <= 3
