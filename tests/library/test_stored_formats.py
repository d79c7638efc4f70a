"""`format-1/` is shared storage as the first release wrote it. Owners have such files, so never regenerate it."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from poller.forum.discourse.cursor import Cursor
from poller.forum.discourse.cursor_file import CursorFile
from poller.forum.discourse.follower import CURSOR_NAME
from poller.forum.requests.records import Records, Reply
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.model.failures import Cause, Failure
from roadie.preloads.batches import Preloads
from roadie.settings.groups import StorageSettings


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
