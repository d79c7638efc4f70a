import pytest

from roadie.model.recipes import as_source, is_song_id, named_after, songs_from, source_of
from roadie.model.tracks import Track
from roadie.model.versions import Misfit
from roadie.model.voices import split_wishes


@pytest.mark.parametrize(
    ("typed", "words", "wishes"),
    [
        ("africa NO VOCALS", "africa", " no vocals"),
        ("africa (no vocal) karaoke", "africa", " no vocals"),
        ("africa - without vocals, key -2", "africa", " no vocals key -2"),
        ("africa down 2 with guide vocals please", "africa", " guide vocals key -2"),
        ("africa guide vocals lower key", "africa", " guide vocals key -2"),
        ("no vocals", "no vocals", ""),
        ("piano vocals", "piano vocals", ""),
        ("No Vocals - Some Song", "No Vocals - Some Song", ""),
    ],
)
def test_what_the_end_of_a_search_asks_for(typed, words, wishes):
    assert split_wishes(typed) == (words, wishes)


@pytest.mark.parametrize("source_id", ["-a-b_c-d-e-", "file.0123456789abcdef-track_2"])
@pytest.mark.parametrize("title", ["Song [Original, with vocals]", "Song [Guide Vocal, SC8123-01]", "Song [Sing King]"])
def test_every_made_song_leads_back_to_its_source_and_its_name(source_id, title):
    source = Track(source_id, title, "An artist")
    for song_id in songs_from(source_id):
        made = named_after(source, Track(song_id, ""))
        assert is_song_id(song_id)
        assert source_of(song_id) == source_id
        assert as_source(made) == source
        if "voice" in song_id:
            assert Misfit.of(made).has_singer is ("low" in song_id)


def test_steps_come_in_one_order():
    assert not is_song_id("voice.off-key-up1-abcdefghijk")
    assert not is_song_id("voice.off-voice-low-abcdefghijk")
