import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.sources.youtube.clip import Segment, SegmentIndex, read_index


def box(kind, content):
    return (len(content) + 8).to_bytes(4) + kind + content


HEADER = box(b"ftyp", b"dash")


def head(sizes=(100, 200), version=0, timescale=1000):
    """Segments of five seconds each, from second 2, that begin 10 bytes after the index."""
    fields = struct.pack(">B7xIQQ2xH" if version else ">B7xIII2xH", version, timescale, 2000, 10, len(sizes))
    return HEADER + box(b"sidx", fields + b"".join(struct.pack(">II4x", size, 5000) for size in sizes))


@pytest.mark.parametrize("version", [0, 1])
def test_a_whole_index_says_where_each_segment_lies(version):
    first = len(whole := head(version=version)) + 10
    segments = (Segment(2, 7, first, first + 100), Segment(7, 12, first + 100, first + 300))
    assert read_index(whole + b"media") == SegmentIndex(HEADER, segments)


@pytest.mark.parametrize(
    "broken",
    [head(sizes=()), head(timescale=0), head(sizes=(100, 2**31 + 200)), bytes(8) + head()],
    ids=["no segment", "no timescale", "nested", "a box without a size"],
)
def test_a_broken_index_is_no_index(broken):
    assert read_index(broken) is None


def test_an_index_that_is_cut_short_is_no_index():
    # The last four bytes say nothing of times or places.
    assert {read_index(head()[:length]) for length in range(len(head()) - 4)} == {None}


@given(st.binary(max_size=80))
def test_junk_raises_nothing_and_gives_no_empty_index(junk):
    index = read_index(box(b"sidx", junk))
    assert index is None or index.segments
