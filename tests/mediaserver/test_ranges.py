import contextlib

import pytest
from falcon import HTTPRangeNotSatisfiable
from hypothesis import given
from hypothesis import strategies as st

from mediaserver.media import choose_span

sizes = st.integers(0, 40)
offsets = st.integers(0, 50)


def served(header, size):
    """The offsets of the bytes in a 206, or the status."""
    try:
        span = choose_span(header, size)
    except HTTPRangeNotSatisfiable:
        return 416
    return list(span) if span else 200


@given(sizes, offsets, offsets)
def test_a_closed_range_is_cut_to_the_file(size, first, last):
    expected = 200 if last < first else list(range(size))[first : last + 1] or 416
    assert served(f"bytes={first}-{last}", size) == expected


@given(sizes, offsets)
def test_an_open_range_runs_to_the_end(size, first):
    assert served(f"bytes={first}-", size) == (list(range(size))[first:] or 416)


@given(sizes, offsets)
def test_a_suffix_is_the_last_bytes(size, count):
    assert served(f"Bytes=-{count}", size) == (list(range(size))[::-1][:count][::-1] or 416)


@given(sizes, st.text("bytes=-, 019٣", max_size=12).map("bytes=".__add__) | st.text())
def test_any_header_gives_bytes_that_exist(size, header):
    with contextlib.suppress(HTTPRangeNotSatisfiable):
        span = choose_span(header, size)
        assert span is None or 0 <= span.start < span.stop <= size


@pytest.mark.parametrize(
    "header", ["", "bytes=-", "items=0-1", "bytes=0-1,3-4", "bytes=+1-2", "bytes=" + "9" * 5000 + "-"]
)
def test_what_is_not_one_range_gets_the_whole_file(header):
    assert served(header, 10) == 200
