import os

import pytest

from roadie.library.caches import Prefetched
from roadie.library.storage import Storage
from roadie.model.tracks import Track
from roadie.settings.groups import StorageSettings

SONG_BYTES = 10_000


@pytest.fixture
def storage(tmp_path):
    storage = Storage(StorageSettings(data_dir=tmp_path))
    storage.create()
    return storage


def put(storage, song_id, *, songs_at_most):
    """After everything that is there has aged a minute."""
    for path in storage.prefetched.iterdir():
        os.utime(path, (path.stat().st_mtime - 60,) * 2)
    (song := storage.scratch / "song.mp4").write_bytes(bytes(SONG_BYTES))
    Prefetched(storage, None).put(Track(song_id, "Title"), song, int((songs_at_most + 0.5) * SONG_BYTES))


def test_the_oldest_song_makes_room_and_a_taken_one_leaves_nothing(storage):
    songs, cache = ["first______", "second_____", "third______"], Prefetched(storage, None)
    for song_id in songs:
        put(storage, song_id, songs_at_most=2)
    assert cache.take(songs[0], storage.scratch) is None
    for song_id in songs[1:]:
        track, song = cache.take(song_id, storage.scratch)
        assert track.external_id == song_id
        assert song.stat().st_size == SONG_BYTES
        song.unlink()
    assert not any(storage.prefetched.glob("[st]*"))


def test_what_a_crash_left_goes_in_its_turn(storage):
    (orphan := storage.prefetched / "crashed____.0.json").write_text("{}")
    for song_id in ("first______", "second_____"):
        put(storage, song_id, songs_at_most=1)
    assert not orphan.exists()


def test_a_folder_that_a_nas_keeps_there_holds_up_no_eviction(storage):
    (storage.prefetched / "@eaDir").mkdir()
    for song_id in ("first______", "second_____"):
        put(storage, song_id, songs_at_most=1)
    assert [path.name for path in storage.prefetched.glob("*.mp4")] == ["second_____.0.mp4"]
