from hypothesis import given
from hypothesis import strategies as st

from workers.sources.youtube.segment_index import read_index


@given(st.binary(max_size=80))
def test_a_broken_index_is_no_index(junk):
    index = read_index((len(junk) + 8).to_bytes(4) + b"sidx" + junk)
    assert index is None or index.segments
