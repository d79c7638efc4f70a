"""The song and the disk are blamed only on evidence."""

import errno
import os

import pytest

from roadie.library import songs
from roadie.library.storage import Storage
from roadie.model.failures import Cause, Failure
from roadie.settings.groups import StorageSettings
from workers.media.ffmpeg import started


def error(number, *filename):
    return OSError(number, os.strerror(number), *filename)


@pytest.mark.parametrize(
    ("raised", "cause", "words"),
    [
        (error(errno.ENOMEM), Cause.MACHINE, "memory"),
        (MemoryError(), Cause.MACHINE, "memory"),
        (error(errno.ECONNRESET), Cause.MACHINE, "connection reset"),
        (error(errno.EMFILE, "song.mp4"), Cause.MACHINE, "too many open files"),
        (error(errno.ETIMEDOUT), Cause.MACHINE, "timed out"),
        (error(errno.ETIMEDOUT, "song.mp4"), Cause.STORAGE_SILENT, "not answering"),
        (error(errno.EHOSTDOWN, "song.mp4"), Cause.STORAGE_SILENT, "not answering"),
    ],
)
def test_an_error_that_may_pass_is_named_and_tried_again(raised, cause, words):
    failure = Failure.of(raised)
    assert failure.cause is cause
    assert words in failure.message
    assert failure.policy.tries > 1


@pytest.mark.parametrize("number", [errno.EROFS, errno.EIO, errno.EACCES])
def test_a_disk_that_refuses_is_blamed(number):
    assert Failure.of(error(number, "song.mp4")).cause is Cause.STORAGE_UNWRITABLE


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("Error while decoding stream #0:0: Cannot allocate memory", Cause.MACHINE),
        ("pthread_create() failed: Resource temporarily unavailable", Cause.MACHINE),
        ("av_interleaved_write_frame(): Host is down", Cause.STORAGE_SILENT),
        ("Error writing trailer: No space left on device", Cause.DISK_FULL),
        ("Unknown encoder 'libx264'", Cause.FFMPEG),
        ("picture: Invalid data found when processing input", Cause.DAMAGED),
    ],
)
def test_ffmpegs_own_words_decide_the_cause(processes, said, cause):
    with pytest.raises(Failure) as raised, started("sh", "-c", 'echo "$0"; exit 1', said) as program:
        program.finish()
    assert raised.value.cause is cause


def test_a_share_that_is_down_does_not_make_a_song_damaged(tmp_path, monkeypatch):
    def fail(path):
        raise error(errno.EHOSTDOWN, path)

    monkeypatch.setattr(songs, "stat_fresh", fail)
    with pytest.raises(Failure, match="not answering"):
        songs.Library(Storage(StorageSettings(data_dir=tmp_path))).find("abcdefghijk")
