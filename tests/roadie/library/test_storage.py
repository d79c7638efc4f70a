import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadie.library.caches import Stored, choose_evictions
from roadie.model.tracks import file_stem, id_of_stem

ids = st.text("aAbB-_0", min_size=11, max_size=11)


@given(ids, ids)
def test_file_names_stay_distinct_on_a_case_insensitive_disk(one, other):
    assert id_of_stem(file_stem(one)) == one
    for different in {other, one.swapcase()} - {one}:
        assert file_stem(different).casefold() != file_stem(one).casefold()


@pytest.mark.parametrize("bad", ["", "../../etc/x", "abcdefghijk\n", "abcdefghij/", "abcdefghijkl", "a./b", "é" * 11])
def test_only_ids_become_file_names(bad):
    with pytest.raises(ValueError, match="not a song id"):
        file_stem(bad)


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(0, 99)), min_size=1, max_size=12), st.integers(1, 300))
def test_eviction_takes_the_least_recently_used_and_no_more(items, ceiling):
    stored = [Stored(str(place), size, used_at) for place, (size, used_at) in enumerate(items)]
    evicted = [stored[int(name)] for name in choose_evictions(stored, ceiling)]
    kept = [item for item in stored if item not in evicted]
    size = sum(item.size_bytes for item in kept)
    assert size <= ceiling or len(kept) == 1
    if evicted:
        assert evicted[-1].used_at <= min(item.used_at for item in kept)
        assert size + evicted[-1].size_bytes > ceiling
