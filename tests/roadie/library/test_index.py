import unicodedata
import zlib
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadie.library.index import IndexSearch, matching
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


def song(title, artist=None, external_id=None):
    return Track(external_id or f"{zlib.crc32(title.encode()):011}", title, artist)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("diem xua", "Diễm Xưa"),
        (unicodedata.normalize("NFD", "DIỄM"), "Diễm Xưa"),
        ("dung xa em", "Đừng Xa Em"),
        ("blo oyne", "Blø Øyne"),
        ("strasse", "Straße"),
        ("straße", "STRASSE"),
        ("lodz", "Łódź"),
        ("coeur", "Cœur"),
        ("istanbul kiz", "İstanbul Kız"),
        ("елка", "Ёлка"),
        ("αγαπη", "Αγάπη"),
        ("dont stop", "Don’t Stop"),
        ("don't", "Dont Stop"),
        ("acdc", "AC/DC"),
        ("ac dc", "AC/DC"),
        ("jay-z", "Jay Z"),
        ("lemon", "ＬＥＭＯＮ"),
        ("駆ける", "夜に駆ける"),
        ("사랑", "사랑해"),
        ("!!!", "!!!"),
        ("simon and garfunkel", "Simon & Garfunkel"),
        ("guns and roses", "Guns N' Roses"),
        ("pink", "P!nk"),
        ("좋은날", "좋은 날"),
        ("てーぜ", "残酷な天使のテーゼ"),
        ("queen/bohemian", "Bohemian Rhapsody - Queen"),
        ("bohemain rapsody", "Bohemian Rhapsody"),
    ],
)
def test_finds_a_name_however_it_is_typed(query, name):
    wanted = song(name)
    assert matching([song("Other"), wanted], query) == [wanted]


@pytest.mark.parametrize(("query", "name"), [("かき", "がき"), ("दिल", "दाल"), ("사", "산"), ("red blue", "Red")])
def test_other_letters_stay_other(query, name):
    assert matching([song(name)], query) == []


def test_words_may_come_from_the_artist_and_the_title_in_any_order():
    wanted = song("Diễm Xưa", "Khánh Ly")
    assert matching([wanted, song("Hạ Trắng", "Khánh Ly")], "xua - khanh") == [wanted]


def test_a_phrase_comes_before_word_starts_and_those_before_the_rest():
    ranked = [song("One Love"), song("Lovely Ones"), song("Alone in Gloves")]
    assert matching(reversed(ranked), "one love") == ranked


def test_an_empty_query_lists_all_by_name_and_an_id_finds_its_song():
    songs = [song("Z", "Ábba"), song("A", "Blur", "B-b_bbbbbbb"), song("Creep")]
    assert matching(reversed(songs), " ") == songs
    assert matching(songs, "B-b_bbbbbbb") == matching(songs, "https://youtu.be/B-b_bbbbbbb?si=x") == [songs[1]]


@given(st.text(), st.text())
def test_a_song_is_found_by_its_own_title(title, artist):
    wanted = song(title, artist)
    assert matching([wanted], title) == [wanted]
