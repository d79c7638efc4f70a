from unittest import mock

from roadie.library.index import IndexSearch
from roadie.model.tracks import Track


def test_a_search_takes_in_only_changes_unless_it_has_missed_too_many(services):
    index, search = services.index, IndexSearch(services.index)
    index.put(Track(f"song{number:07}", f"Song {number}", size_bytes=2) for number in range(2500))
    assert len(search.find("song")) == 2500

    index.put([Track("song0000001", "Bohemian Rhapsody"), Track("song0000002", "!!!")])
    index.drop(["song0000003", "never_there"])
    with mock.patch.object(index, "all_folded_names", side_effect=AssertionError):
        assert search.find("bohemain") == search.find("https://youtu.be/song0000001") == ["song0000001"]
        assert (len(search.find("song")), search.find("!!!")) == (2497, ["song0000002"])
    assert index.totals().size_bytes == 2 * 2497

    for number in range(150):
        index.drop([f"song{number:07}"])
    assert len(search.find("")) == 2350
    services.redis.flushall()
    assert search.find("") == []
