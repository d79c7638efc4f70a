"""The stand-in YouTube's songs, and the order that a search gives them."""

import pytest

from sandbox.demo.page import SUGGESTIONS
from sandbox.youtube.catalogue import SONGS, VIDEOS, song, video_id
from sandbox.youtube.ranking import rank


def test_an_id_is_stable_and_names_one_cut():
    assert video_id("Harbour Lights", "Slow River") == "LqKwSa6RzMi"
    assert len(VIDEOS) == sum(len(each.cuts) for each in SONGS)
    with pytest.raises(LookupError, match="no 'karaoke' cut"):
        video_id("Ilse Varga", "Winter Kitchen")


@pytest.mark.parametrize("wanted", SONGS, ids=lambda it: it.request)
def test_every_song_is_among_the_first_ten(wanted):
    assert wanted.id(wanted.cuts[0]) in rank(VIDEOS, f"{wanted.request} karaoke")[:10]


@pytest.mark.parametrize(
    ("query", "hit"),
    [
        ("Marlow Finch - Paper Lanterns karaoke", ("Vesper Quill", "Paper Lanterns")),
        ("Ada Thornbury - Midnight karaoke", ("Ada Thornbury", "Midnight Ferry")),
    ],
)
def test_a_hit_comes_before_the_song_that_was_asked_for(query, hit):
    assert rank(VIDEOS, query)[0] == video_id(*hit)


@pytest.mark.parametrize("query", ["CAFE DEJA VU", "marcheti"])
def test_case_accents_and_typos_are_forgiven(query):
    assert set(rank(VIDEOS, query)[:6]) == song("Zoë Marchetti", "Café Déjà Vu").ids


def test_a_minus_outside_quotes_leaves_a_word_out():
    umbrella = song("Otis Penhallow", "Umbrella Weather").ids
    assert set(rank(VIDEOS, "Penhallow -Umbrella")) == VIDEOS.keys() - umbrella
    assert rank(VIDEOS, '"Penhallow -Umbrella"')[0] in umbrella


@pytest.mark.parametrize(
    ("term", "title"),
    list(zip(SUGGESTIONS, ["Paper Lanterns", "Slow River", "Diễm Xưa", "Winter Kitchen", "Gravel Choir"], strict=True)),
)
def test_the_demo_suggests_songs_that_are_there(term, title):
    assert title in VIDEOS[rank(VIDEOS, term)[1]].title
