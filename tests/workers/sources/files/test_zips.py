import random
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from roadie.model.failures import Cause, Failure
from tests.workers.sources.files.support import write_deflate64
from workers.sources.files.zips import unpack

PAIR = {"a.CDG": bytes(50_000), "a.mp3": random.Random(0).randbytes(20_000)}
LIMIT = 100_000


def write(path, members, method=ZIP_DEFLATED):
    with ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    return folder


@pytest.mark.parametrize("writer", [write, write_deflate64])
def test_inner_names_never_say_where_to_write(writer, tmp_path, scratch):
    members = {"__MACOSX/._a.cdg": b"x", "../out.CDG": PAIR["a.CDG"], f"{tmp_path}/other.mp3": PAIR["a.mp3"]}
    unpacked = unpack(writer(tmp_path / "song.zip", members), scratch, LIMIT)
    assert [it.read_bytes() for it in unpacked] == list(PAIR.values())
    assert set(tmp_path.rglob("*")) == {tmp_path / "song.zip", scratch, *unpacked}


@pytest.mark.parametrize("writer", [write, write_deflate64])
def test_a_zip_past_the_limit_is_refused_unread(writer, tmp_path, scratch):
    with pytest.raises(Failure) as refusal:
        unpack(writer(tmp_path / "song.zip", PAIR | {"a.CDG": bytes(LIMIT)}), scratch, LIMIT)
    assert refusal.value.cause is Cause.TOO_LARGE
    assert not any(scratch.iterdir())


def test_a_zip_that_understates_its_size_is_stopped_there(tmp_path, scratch):
    with pytest.raises(Failure, match="not what it states"):
        unpack(write_deflate64(tmp_path / "song.zip", PAIR | {"a.CDG": bytes(5_000_000)}, 1000), scratch, LIMIT)
    assert sum(it.stat().st_size for it in scratch.iterdir()) <= 1000


@pytest.mark.parametrize(
    ("members", "method", "reason"),
    [
        ({"a.cdg": b"x"}, ZIP_DEFLATED, "no .mp3"),
        (PAIR | {"a.CDG": b""}, ZIP_DEFLATED, "no .cdg"),
        (PAIR | {"b.cdg": b"x"}, ZIP_DEFLATED, "several songs"),
        (PAIR, ZIP_BZIP2, "not packed with Deflate"),
    ],
)
def test_a_zip_that_is_no_song_says_why(members, method, reason, tmp_path, scratch):
    with pytest.raises(Failure, match=reason):
        unpack(write(tmp_path / "song.zip", members, method), scratch, LIMIT)


@pytest.mark.parametrize("writer", [write, write_deflate64])
def test_damaged_contents_are_noticed(writer, tmp_path, scratch):
    data = (path := writer(tmp_path / "song.zip", PAIR)).read_bytes()
    path.write_bytes(data[:5000] + bytes(10) + data[5010:])
    with pytest.raises(Failure, match="a broken zip"):
        unpack(path, scratch, LIMIT)
