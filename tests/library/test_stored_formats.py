"""Shared storage as releases wrote it. Owners have such files, so never regenerate them.

`format-1/` is from the first release. `format-1-0.2.0/` is what 0.2.0 left in `data/` after a party on the stand-ins,
with the owner's files in `collection/`.
"""

import shutil
from collections import Counter
from datetime import date
from pathlib import Path

import pytest

from poller.forum.discourse.cursor import Cursor, CursorFile
from poller.forum.discourse.follower import CURSOR_NAME
from poller.forum.requests.intake import Records, Reply
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.model.failures import Cause, Failure
from roadie.model.own_files import Sound
from roadie.preloads.batches import Preloads
from roadie.services import Services
from roadie.settings.groups import StorageSettings
from sandbox.cluster import wait_until
from sandbox.collection import MUSIC_HERTZ, SINGER_HERTZ
from sandbox.machine import free_address
from tests.support import DONE, PATIENCE
from tests.workers.sources.files.support import hertz

RENAMED_VIDEO, KEY_OF_VIDEO = "TytFcvNKitP", "key.down2-TytFcvNKitP"
FILE, KEY_OF_FILE = "file.9237ba8932189b24", "key.up1-file-9237ba8932189b24"
VIDEO_FROM_FILE = "ownedcopy01"
SOUND_MADE = "file.953501f9b252a309"
SOUND_TO_MAKE, KEY_TO_MAKE = "file.a76df9e4144e9a5a", "key.up2-file-a76df9e4144e9a5a"
TO_REMOVE, PREVIEWED = "DnT8m2xx1KP", "JPqPKwc8ch8"
OPEN_LIST, FINISHED_LIST = "18f69c0691f7ae90-bf7668", "18f69c0604ef8654-08a87f"
STILL_LISTED = ["plHy5tBmSaT", "waiting____"]
UNSURE_CHOICES = ["ibpmvg31EXo", "EkTVOuub_1i", "hPkW5e7PK61"]
NAMES = {
    RENAMED_VIDEO: "The Harbour Lights - Slow River (Café Mix)",
    # 0.2.0 left a key under its original's old name.
    KEY_OF_VIDEO: "Harbour Lights - Slow River [Mic Night Karaoke, Key -2]",
    FILE: "The Paper Lanterns - Midnight Ferry [DEMO01-01]",
    KEY_OF_FILE: "The Paper Lanterns - Midnight Ferry [DEMO01-01, Key +1]",
    VIDEO_FROM_FILE: "Okra Velvet - Third Course",
    SOUND_MADE: "Okra Velvet - Second Helping",
    SOUND_TO_MAKE: "Renee Marlowe - Cafe Weather",
    KEY_TO_MAKE: "Renee Marlowe - Cafe Weather [Key +2]",
    TO_REMOVE: "Otis Penhallow - Umbrella Weather [Sing Lark]",
}
OUTDATED = {SOUND_TO_MAKE, KEY_TO_MAKE}


@pytest.fixture
def storage(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "data")
    return Storage(StorageSettings(data_dir=tmp_path / "data"))


def test_the_marker_opens_and_a_newer_one_is_refused(storage):
    assert storage.require_mounted() in storage.marker.read_text()
    storage.marker.write_text('{"format": 999, "id": "a"}')
    with pytest.raises(Failure, match="newer version"):
        storage.require_mounted()


def test_a_track_opens(storage):
    library = Library(storage)
    assert library.ids() == ["-Diem_Xua01"]
    track = library.find("-Diem_Xua01")
    assert (track.title, track.artist, track.duration_seconds) == ("Diễm Xưa [Tone Nam]", "Khánh Ly", 281)
    assert (track.thumbnail_url, track.added_at > 0) == ("https://images.example/diem-xua.jpg", True)


def test_preloads_open(storage):
    preloads = Preloads(storage)
    (stopped,) = map(preloads.get, preloads.open_ids())
    assert stopped.tally == "1 ready, 1 failed, 4 cancelled"
    next(storage.preloads.glob("*.cancel")).unlink()
    (batch,) = map(preloads.get, preloads.open_ids())
    assert [(it.state, it.external_id or it.playlist_id or it.text) for it in batch.preloads] == [
        ("ready", "-Diem_Xua01"),
        ("fetching", "waiting____"),
        ("searching", "Nena - 99 Luftballons"),
        ("searching", "PLwishes000001"),
        ("failed", "https://example.com/song"),
        ("cancelled", "cancelled__"),
    ]


def test_the_forums_files_open(storage):
    cursors = {CURSOR_NAME: Cursor(42, 40, (41, 42)), "forum-backfill-1.json": Cursor(7, 0, (7,))}
    for name, cursor in cursors.items():
        assert CursorFile(storage.forum / name, "https://forum.example").load().cursor == cursor
    records = Records(storage.forum / "requests")
    waiting = {reply.value: [entry.post_id for entry in records.awaiting(reply)] for reply in Reply}
    assert waiting == {"owed": [41], "in_doubt": [42], "settled": [7]}
    assert records.taken_on(date(2026, 12, 30), "member") == 1
    (owed,) = records.awaiting(Reply.OWED)
    assert Preloads(storage).get(owed.batch_id).preloads[0].cause is Cause.PRIVATE


@pytest.fixture
def restored(tmp_path):
    """The settings for a copy of 0.2.0's files. Git keeps no modification times, so neither does the copy."""
    copy = shutil.copytree(Path(__file__).with_name("format-1-0.2.0"), tmp_path / "copy", copy_function=shutil.copy)
    return {"ROADIE_DATA_DIR": str(copy / "data"), "ROADIE_COLLECTION": str(copy / "collection")}


@pytest.fixture
def stored(restored, monkeypatch):
    """Without Redis, so that all that opens comes from the files."""
    for name, value in (restored | {"ROADIE_REDIS_URL": f"redis://{free_address()}/0"}).items():
        monkeypatch.setenv(name, value)
    services = Services()
    assert services.storage.require_mounted() == "c92cb390cb31667b"
    return services


def test_0_2_0s_songs_open_under_their_ids_and_names(stored):
    library = stored.library
    assert {song: library.read(song).name for song in library.ids()} == NAMES
    assert [song for song in library.ids() if library.find(song)] == sorted(NAMES)
    video = library.find(RENAMED_VIDEO)
    assert video.artist == "The Harbour Lights"
    assert video.duration_seconds == 2
    assert video.thumbnail_url.endswith(f"/vi/{RENAMED_VIDEO}/hq720.jpg")
    assert video.size_bytes == 95436
    assert int(video.added_at) == 1798796633


def test_0_2_0s_chosen_sounds_and_waiting_removal_open(stored):
    assert stored.recipes.sound_of(SOUND_MADE) is Sound.TRACK_2
    assert stored.recipes.sound_of(SOUND_TO_MAKE) is Sound.RIGHT
    assert stored.recipes.sound_of(FILE) is Sound.AUTOMATIC
    assert stored.removals.pending() == [TO_REMOVE]


def test_0_2_0s_preview_and_prefetched_song_open(stored, tmp_path):
    assert stored.previews.has(PREVIEWED)
    track, media = stored.prefetched.take(PREVIEWED, tmp_path)
    assert track.name == "Marlow Finch - Paper Lanterns [Sing Lark]"
    assert media.stat().st_size == 95436


def test_0_2_0s_open_list_opens_with_the_steps_that_it_had_taken(stored):
    assert stored.preloads.open_ids() == [OPEN_LIST]
    batch = stored.preloads.get(OPEN_LIST)
    assert batch.origin == "Harbour Lights - Last Orders and 2 more"
    assert [line.state for line in batch.preloads] == ["fetching", "unsure", "fetching"]
    found, unsure, linked = batch.preloads
    assert [found.external_id, linked.external_id] == STILL_LISTED
    assert [spare.external_id for spare in found.choices] == ["FFE-1m5IidT"]
    assert [choice.external_id for choice in unsure.choices] == UNSURE_CHOICES


def test_0_2_0s_finished_list_opens(stored):
    assert stored.preloads.finished_ids() == [FINISHED_LIST]
    batch = stored.preloads.get(FINISHED_LIST)
    assert [line.state for line in batch.preloads] == ["ready", "unsure", "failed"]
    ready, unsure, failed = batch.preloads
    assert ready.external_id == FILE
    assert unsure.text == "Ilse Varga - Winter Kitchen"
    assert [choice.external_id for choice in unsure.choices] == UNSURE_CHOICES
    assert failed.cause is Cause.PRIVATE


def test_0_2_0s_history_opens(stored):
    events = stored.history.read()
    assert Counter(it.what for it in stored.history.stored()) == {
        "fetched": 12,
        "played": 3,
        "failed": 2,
        "not found": 2,
    }
    assert {it.song for it in events if it.what == "fetched"} == NAMES.keys()
    plays = {it.song: it.by for it in events if it.what == "played"}
    assert plays == {RENAMED_VIDEO: "party", FILE: "party", SOUND_MADE: "owner"}
    assert {it.error for it in events if it.what == "failed"} == {"This video is private."}
    assert [it.subject for it in events if it.what == "not found"] == ["nothing at all", "nothing at all by nobody"]


def test_a_cluster_finishes_what_0_2_0_left_and_makes_no_other_song_again(restored, make_cluster, services_of, letsdj):
    cluster, letsdj.allow_replacement = make_cluster(**restored), True
    services = services_of(cluster)
    library, events = services.library, {it.id for it in services.history.read()}
    kept = {song: library.find(song) for song in NAMES.keys() - OUTDATED - {TO_REMOVE}}
    outdated = {song: library.find(song).added_at for song in OUTDATED}
    assert hertz(library.media_path(SOUND_TO_MAKE)) == MUSIC_HERTZ

    cluster.run_roles("fetch")
    assert letsdj.fetch(PREVIEWED).wait(PATIENCE) == DONE
    wait_until(lambda: not services.removals.pending(), "the removal")
    wait_until(lambda: OPEN_LIST in services.preloads.finished_ids(), "the list to end")

    def is_made_again(song):
        return (track := library.find(song)) and track.added_at != outdated[song]

    wait_until(lambda: all(map(is_made_again, OUTDATED)), "the chosen sound to be made")
    expected = {*kept, *OUTDATED, PREVIEWED, *STILL_LISTED}
    wait_until(lambda: letsdj.tracks.keys() >= expected, "every song to be listed")

    assert letsdj.tracks.keys() == expected
    assert set(library.ids()) == expected
    assert {song: library.find(song).added_at for song in kept} == {song: it.added_at for song, it in kept.items()}
    assert letsdj.tracks[RENAMED_VIDEO]["title"] == "Slow River (Café Mix)"
    assert hertz(library.media_path(SOUND_TO_MAKE)) == SINGER_HERTZ
    assert hertz(library.media_path(KEY_TO_MAKE)) == pytest.approx(SINGER_HERTZ * 2 ** (2 / 12), abs=20)
    assert not cluster.youtube.stats[f"watch:{PREVIEWED}"]
    assert services.preloads.get(OPEN_LIST).tally == "2 ready, 1 unsure"
    assert services.preloads.get(FINISHED_LIST).tally == "1 ready, 1 unsure, 1 failed"
    assert {it.id for it in services.history.read()} > events
    assert letsdj.violations == []
