"""Shared storage keeps what it was given through a power cut, a full disk, a missing mount and NFS's caches."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from roadie.base.files import exists_fresh, move_into_place, read_fresh, write_atomically
from roadie.library.songs import Library, Removals
from roadie.library.storage import Storage
from roadie.model.failures import Failure
from roadie.model.tracks import Track, file_stem
from roadie.settings.groups import StorageSettings

SONG = "a_song_____"


@pytest.fixture
def storage(tmp_path):
    storage = Storage(StorageSettings(data_dir=tmp_path / "data", min_free_mb=0))
    storage.create()
    return storage


@pytest.fixture
def removals(storage):
    return Removals(storage)


@pytest.fixture
def flushed(monkeypatch):
    """What would outlast a power cut, by inode: a file's size or a folder's names, as they were when flushed."""
    safe = {}

    def note(descriptor):
        status = os.fstat(descriptor)
        is_folder = os.path.isdir(descriptor)  # noqa: PTH112
        safe[status.st_ino] = os.listdir(descriptor) if is_folder else status.st_size  # noqa: PTH208

    monkeypatch.setattr(os, "fsync", note)
    return safe


def fill_the_disk_after_one_byte(path):
    with Path(path).open("wb") as file:
        file.write(b"n")
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_written_file_and_its_name_outlast_a_power_cut(tmp_path, flushed):
    write_atomically(path := tmp_path / "list.json", b"whole")
    assert flushed.get(path.stat().st_ino) == len(b"whole")
    assert flushed.get(tmp_path.stat().st_ino) == ["list.json"]


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    (path := tmp_path / "list.json").write_bytes(b"old")
    monkeypatch.setattr(Path, "write_bytes", lambda path, _: fill_the_disk_after_one_byte(path))
    with pytest.raises(OSError, match="No space"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_move_to_another_disk_that_fails_half_way_leaves_both_files(tmp_path, monkeypatch):
    def rename_within_a_folder(source, target):
        if source.parent != target.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return source.rename(target)

    (tmp_path / "disk").mkdir()
    (source := tmp_path / "song.mp4").write_bytes(b"new")
    (target := tmp_path / "disk" / "song.mp4").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", rename_within_a_folder)
    monkeypatch.setattr(shutil, "copyfile", lambda _, copy: fill_the_disk_after_one_byte(copy))
    with pytest.raises(OSError, match="No space"):
        move_into_place(source, target)
    assert source.read_bytes() == b"new"
    assert target.read_bytes() == b"old"


@pytest.mark.parametrize("look", [read_fresh, exists_fresh])
def test_a_file_is_found_that_nfs_remembers_as_missing(tmp_path, monkeypatch, look):
    (path := tmp_path / "song.json").write_bytes(b"new")
    remembered = {path}

    def as_nfs(call):
        def answer(name, *arguments, **options):
            if Path(name) in remembered:
                raise FileNotFoundError(errno.ENOENT, "No such file or directory")
            if Path(name) == tmp_path:
                remembered.clear()
            return call(name, *arguments, **options)

        return answer

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", as_nfs(os.open))
        patch.setattr(os, "stat", as_nfs(os.stat))
        found = look(path)
    assert found


def test_a_song_whose_description_cannot_be_written_is_not_published(storage, tmp_path):
    library = Library(storage)
    (media := tmp_path / "song.mp4").write_bytes(b"video")
    library.media_path(SONG).with_suffix(".json").mkdir()
    with pytest.raises(IsADirectoryError):
        library.publish(Track(SONG, "A song"), media)
    assert library.ids() == []


def test_creating_the_library_again_keeps_its_marker(storage):
    identity = storage.require_mounted()
    storage.create()
    assert storage.require_mounted() == identity


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}'])
def test_a_damaged_marker_is_refused(storage, text):
    storage.marker.write_text(text)
    with pytest.raises(Failure, match="is damaged"):
        storage.require_mounted()


def test_folders_without_the_marker_are_neither_listed_nor_written_to(storage, removals):
    storage.marker.unlink()
    with pytest.raises(Failure, match="not mounted"):
        Library(storage).ids()
    with pytest.raises(Failure, match="not mounted"):
        removals.ask([SONG])
    with pytest.raises(Failure, match="not mounted"), storage.scratch_folder("download"):
        pass
    assert removals.pending() == []


def test_a_removal_that_was_asked_for_outlasts_a_power_cut(storage, removals, flushed):
    removals.ask([SONG])
    assert file_stem(SONG) in flushed.get(storage.removals.stat().st_ino)


def test_a_removal_from_a_read_only_library_is_refused_and_does_not_wait(removals, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with pytest.raises(Failure, match="read-only"):
        removals.ask([SONG])
    assert removals.pending() == []


def test_withdrawing_no_removal_deletes_nothing_so_a_read_only_disk_fails_no_fetch(removals, monkeypatch):
    deleted = []
    monkeypatch.setattr(Path, "unlink", lambda path, **_: deleted.append(path))
    removals.withdraw([SONG])
    assert deleted == []


def test_a_stray_file_is_no_removal(storage, removals):
    for name in (".DS_Store", f"{SONG}.txt"):
        (storage.removals / name).touch()
    assert removals.pending() == []
