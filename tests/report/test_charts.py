import base64
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from factsum_ray.report.charts import word_cloud


@given(st.dictionaries(st.text("abřž<&", min_size=1, max_size=24), st.integers(1, 1000), min_size=1, max_size=80))
def test_a_word_cloud_shows_the_commonest_words_as_text(counts):
    picture = ElementTree.fromstring(base64.b64decode(word_cloud(counts).partition(",")[2]))
    shown = [span.text.strip() for span in picture.findall(".//{*}tspan")]
    assert [counts[word] for word in shown] == sorted(counts.values(), reverse=True)[:60]
