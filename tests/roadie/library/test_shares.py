"""What a network share does differently from a disk. `scripts/lab` tries the same on real NFS and SMB."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from roadie.library import songs
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.model.failures import Cause, Failure
from roadie.model.tracks import Track
from roadie.settings.groups import StorageSettings

SONG = "song_______"


@pytest.fixture
def storage(tmp_path):
    (storage := Storage(StorageSettings(data_dir=tmp_path, min_free_mb=0))).create()
    return storage


def publish(storage, content):
    (media := storage.scratch / "song.mp4").write_bytes(content)
    Library(storage).publish(Track(SONG, "A song"), media)


@contextmanager
def open_on_smb(path):
    """A file that is deleted or replaced while it is open goes when it is closed, by the name that it had then."""
    inode, doomed = path.stat().st_ino, []

    def watching(call, place):
        def watched(*paths, **options):
            if (target := Path(paths[place])).exists() and target.stat().st_ino == inode:
                doomed.append(target)
            return call(*paths, **options)

        return watched

    with path.open("rb") as reader, pytest.MonkeyPatch.context() as patch:
        for name, place in (("unlink", 0), ("replace", 1), ("rename", 1)):
            patch.setattr(os, name, watching(getattr(os, name), place))
        yield reader
    for target in doomed:
        target.unlink(missing_ok=True)


@pytest.mark.parametrize("is_removed_first", [True, False])
def test_a_new_song_outlives_the_reader_of_the_old_one(storage, is_removed_first):
    library = Library(storage)
    publish(storage, b"old")
    with open_on_smb(library.media_path(SONG)) as player:
        if is_removed_first:
            library.delete(SONG)
        publish(storage, b"the new one")
        assert player.read() == b"old"
    assert library.media_path(SONG).read_bytes() == b"the new one"
    assert len(list(storage.library.iterdir())) == 2


def test_a_song_is_published_though_its_removed_copy_seems_to_be_there(storage, monkeypatch):
    """While a file is open on SMB, its machine doesn't see that another has deleted it."""
    media, is_file = Library(storage).media_path(SONG), Path.is_file
    monkeypatch.setattr(Path, "is_file", lambda path: path == media or is_file(path))
    publish(storage, b"new")
    assert media.read_bytes() == b"new"
    assert len(list(storage.library.iterdir())) == 2


def test_the_old_song_stays_if_the_new_one_cannot_take_its_place(storage, monkeypatch):
    publish(storage, b"old")
    rename = os.rename

    def refuse_the_new_one(source, target):
        if Path(target).suffix == ".mp4" and Path(source).read_bytes() == b"new":
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        rename(source, target)

    monkeypatch.setattr(os, "rename", refuse_the_new_one)
    with pytest.raises(OSError, match="Input/output"):
        publish(storage, b"new")
    assert Library(storage).media_path(SONG).read_bytes() == b"old"


def test_a_song_is_not_blamed_for_a_share_that_has_gone(storage, monkeypatch):
    publish(storage, b"whole")
    storage.marker.unlink()

    def fail(path):
        raise OSError(errno.EIO, os.strerror(errno.EIO), path)

    monkeypatch.setattr(songs, "stat_fresh", fail)
    with pytest.raises(Failure) as raised:
        Library(storage).playable(SONG)
    assert raised.value.cause is Cause.STORAGE_MISSING


def test_the_doctors_trial_leaves_nothing(storage):
    storage.require_writable()
    assert [it for it in storage.root.rglob("*") if it.is_file()] == [storage.marker]
    assert list(storage.scratch.iterdir()) == []


def test_the_doctors_trial_reads_a_file_while_it_is_written(storage, monkeypatch):
    opened, real_open = set(), Path.open

    def open_once(path, *arguments, **options):
        if path in opened:
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
        opened.add(path)
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_once)
    with pytest.raises(PermissionError):
        storage.require_writable()
