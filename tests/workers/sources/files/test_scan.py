import os
import re
import shutil
from unicodedata import normalize
from unittest.mock import Mock

import pytest
from redis import TimeoutError as RedisTimeout

from roadie.library.collection import SCAN, Collection, ScanReport
from roadie.model import purposes
from roadie.model.failures import Failure
from roadie.model.jobs import Job
from roadie.model.purposes import Pool
from roadie.model.tracks import file_stem
from tests.support import quick_cluster, slot_here, toolbox
from workers.sources.files.folders import locate, without_songs
from workers.sources.files.scan import Request, Scan, scan_folders


@pytest.fixture(scope="module")
def cluster(processes):
    with quick_cluster() as cluster:
        yield cluster


@pytest.fixture
def redis(cluster):
    return cluster.redis


@pytest.fixture
def collection(redis):
    redis.flushall()
    return Collection(redis)


def fill(folder, *names, size=72_000):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(bytes(size))
    return folder


def request_for(*folders):
    return Request(folders=folders, notes=folders[0].parent / "notes.json", names={}, max_bytes=1_000_000)


def scan(collection, *folders):
    report = ScanReport(started_at=0)
    Scan(toolbox(), collection._redis, request_for(*folders), report).run()
    return report


def ids(collection):
    return {(normalize("NFC", file.path), file.size): file_id for file_id, file in collection.files()}


def test_a_real_folder_gives_its_songs_and_the_reason_for_each_other_file(collection, tmp_path):
    latin = os.fsdecode(b"Bj\xf6rk - Joga.mp4")
    songs = ["a/SC8123-01 - Toto - Africa.Cdg", ".38 Special - Hold On Loosely.avi", latin]
    folder = fill(tmp_path / "songs", *songs, "a/sc8123-01 - toto - africa.MP3", "._x.mp4", "@eaDir/x.mp4", "x.txt")
    fill(folder, "lone.cdg", "alone.mp3", "broken.zip", "index.dat", "blank.mp3")
    fill(folder, "blank.cdg", size=0)
    (folder / "out.mp4").symlink_to(fill(tmp_path / "private", "home.mp4") / "home.mp4")
    (folder / "away").symlink_to(tmp_path / "private")
    (folder / "a/loop").symlink_to(folder)
    (folder / "dangling.mp4").symlink_to(folder / "gone.mp4")
    os.mkfifo(folder / "pipe.mp4")

    report = scan(collection, folder)

    assert {file.path for _, file in collection.files()} == set(songs)
    assert {path.removeprefix(f"{folder}/"): re.split("[:.,]", reason)[0] for path, reason in report.skipped} == {
        "Bj\\xf6rk - Joga.mp4": "its name isn't UTF-8",
        **dict.fromkeys(["lone.cdg", "alone.mp3"], "half a pair"),
        **dict.fromkeys(["out.mp4", "away"], "it is a link that leads out of the folders"),
        "dangling.mp4": "it can't be read",
        "broken.zip": "a broken zip",
        "index.dat": "it is no video",
        "blank.cdg": "it is empty",
    }
    ((file_id, file),) = collection.find("toto afrika").items()
    assert (file.as_track(file_id).name, file.seconds) == ("Toto - Africa [SC8123-01]", 10)


def test_ids_outlast_another_mount_point_and_unicode_form(collection, redis, tmp_path):
    scan(collection, fill(tmp_path / "here", "Björk - Jóga.mp4"))
    before = ids(collection)
    redis.flushall()
    scan(collection, fill(tmp_path / "there", normalize("NFD", "Björk - Jóga.mp4")))
    assert ids(collection) == before


def test_only_a_change_is_written_and_loaded(collection, tmp_path):
    scan(collection, fill(tmp_path, "A - One---dQw4w9WgXcQ.mp4", "B - Two.mp4"))
    names = collection.names()
    assert [collection.behind(["dQw4w9WgXcQ"])["dQw4w9WgXcQ"]] == list(collection.find("one").items())
    assert (scan(collection, tmp_path).added, collection.names()) == (0, names)

    (tmp_path / "A - One---dQw4w9WgXcQ.mp4").rename(tmp_path / "C - Three.mp4")
    report = scan(collection, tmp_path)

    assert (report.songs, report.added, report.removed) == (2, 1, 1)
    assert [len(collection.find(word)) for word in ("one", "three")] == [0, 1]
    assert collection.behind(["dQw4w9WgXcQ"]) == {}


def test_an_unmounted_folder_empties_nothing_and_moves_no_id(collection, tmp_path):
    first = fill(tmp_path / "first", "A - Same.mp4", "A - Copy.mp4")
    second = fill(fill(tmp_path / "second", "A - Same.mp4", size=5), "A - Copy.mp4")
    scan(collection, first, second)
    before = ids(collection)
    assert len(before) == 3
    assert locate([second, first], collection.get([key := before["A - Same.mp4", 5]])[key]) == [second / "A - Same.mp4"]

    first.rename(tmp_path / "aside")
    first.mkdir()
    assert str(first) in scan(collection, first, second).troubles[0]
    assert without_songs(toolbox(), [first, second]) == [first]
    assert ids(collection) == before
    with pytest.raises(Failure):
        locate([first, second], collection.get([key := before["A - Same.mp4", 72_000]])[key])
    shutil.rmtree(second)
    assert len(scan(collection, first, second).troubles) == 2
    assert ids(collection) == before


def test_a_file_keeps_its_id_when_its_namesake_comes_or_goes(collection, tmp_path):
    first, second = fill(tmp_path / "first", "Other.mp4"), fill(tmp_path / "second", "Same.mp4", "More.mp4", size=5)
    scan(collection, first, second)
    before = ids(collection)
    scan(collection, fill(first, "Same.mp4"), second)
    both = ids(collection)
    (second / "Same.mp4").unlink()
    scan(collection, first, second)
    assert before.items() < both.items() > ids(collection).items()


def test_a_file_that_became_a_link_out_is_not_read(collection, tmp_path):
    scan(collection, folder := fill(tmp_path / "songs", "A - One.mp4"))
    (folder / "A - One.mp4").unlink()
    (folder / "A - One.mp4").symlink_to(fill(tmp_path, "home.mp4") / "home.mp4")
    with pytest.raises(Failure, match="can't reach"):
        locate([folder], next(collection.files())[1])


def test_a_worker_without_folders_also_suspects_the_mount(collection, services):
    """The last worker to decline has the last word, though another may have found its folder empty."""
    services.board.add([Job(purposes.SCAN, SCAN)])
    with slot_here(services, Pool.FETCH) as slots:
        slots.work(slots.take(Pool.FETCH))
    [trouble] = collection.report().troubles
    assert "mounted" in trouble


def test_a_scan_is_done_again_if_redis_loses_its_data_or_is_away(cluster, collection, tmp_path, monkeypatch):
    publish, losses = Collection.publish, [cluster.redis.flushall, Mock(side_effect=RedisTimeout)]

    def publish_after_loss(*arguments):
        while losses:
            losses.pop()()
        publish(*arguments)

    monkeypatch.setattr(Collection, "publish", publish_after_loss)
    folder = fill(tmp_path / "songs", "Toto - Africa.mp4", "lone.cdg")
    report = scan_folders(toolbox(), cluster.environment["ROADIE_REDIS_URL"], request_for(folder))
    assert (collection.report(), len(report.skipped)) == (report, 1)
    assert (collection.report().songs, len(collection.find("africa"))) == (1, 1)


@pytest.mark.parametrize("then", ["both are there", "the first owner is away", "the first owner is deleted"])
def test_namesakes_keep_their_ids_when_redis_loses_its_data(collection, redis, tmp_path, then):
    first, second = fill(tmp_path / "first", "Other.mp4"), fill(tmp_path / "second", "Same.mp4", "More.mp4", size=5)
    scan(collection, first, second)
    scan(collection, fill(first, "Same.mp4"), second)
    before = ids(collection)
    redis.flushall()
    if then == "the first owner is away":
        shutil.rmtree(second)
    elif then == "the first owner is deleted":
        (second / "Same.mp4").unlink()
    scan(collection, first, second)
    assert ("Same.mp4", 72_000) in ids(collection)
    assert ids(collection).items() <= before.items()


def test_roadies_own_folder_is_no_part_of_the_collection(collection, tmp_path):
    described = ["library/file.0123456789abcdef.0", "prefetched/abcdefghijk.0"]
    ours = [stem + suffix for stem in described for suffix in (".mp4", ".json")]
    ours += [f"previews/{file_stem('dQw4w9WgXcQ')}.mp4", "scratch/roadie-0123456789abcdef-1/song.mp4"]
    # The second is named as Roadie names a song, but has no description.
    theirs = {"library/Toto - Africa.mp4", "library/toto-africa.0.mp4"}
    folder = fill(tmp_path / "songs", *ours, *(f"backup/{it}" for it in ours), *theirs)
    assert scan(collection, folder).skipped == []
    assert {file.path for _, file in collection.files()} == theirs


def test_a_folder_that_is_suddenly_empty_is_a_missing_share_unless_its_files_were_moved(collection, tmp_path):
    folder = fill(tmp_path / "songs", "A - One.mp4", "nas/pop/B - Two.mp4", "new/C - Three.mp4")
    scan(collection, folder)
    shutil.rmtree(folder / "nas/pop")
    (folder / "new/C - Three.mp4").rename(folder / "C - Three.mp4")
    [trouble] = scan(collection, folder).troubles
    assert trouble.startswith(f"{folder}/nas shows no songs")
    assert {path for path, _ in ids(collection)} == {"A - One.mp4", "nas/pop/B - Two.mp4", "C - Three.mp4"}

    (folder / "nas").rmdir()
    assert scan(collection, folder).troubles == []
    assert len(ids(collection)) == 2


def test_a_copy_on_another_disk_takes_over_while_the_first_is_away(collection, tmp_path):
    first, second = fill(tmp_path / "first", "A - Copy.mp4"), fill(tmp_path / "second", "A - Copy.mp4")
    scan(collection, first, second)
    shutil.rmtree(first)
    scan(collection, first, second)
    assert [file.folder for _, file in collection.files()] == [1]
