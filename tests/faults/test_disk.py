"""Shared storage full, read-only or unmounted, at start and later."""

from contextlib import ExitStack

import pytest

from roadie.library.storage import Storage
from roadie.model.failures import Failure
from roadie.settings.groups import StorageSettings
from sandbox.victims import kill
from tests.faults.disks import MountedDisk, PlainDisk
from tests.faults.rig import song
from tests.support import DONE, PATIENCE

CAUSES = {"unmounted": "not mounted", "unwritable": "read-only or failing", "full": "disk is full"}


@pytest.fixture
def mounted(tmp_path, processes):
    with MountedDisk(tmp_path) as disk:
        yield disk


@pytest.fixture
def plain(tmp_path):
    return PlainDisk(tmp_path)


def assert_fails_early(rig, cause):
    job = rig.letsdj.fetch(song("early"))
    assert CAUSES[cause] in job.wait(PATIENCE)["error"]
    assert rig.youtube.stats[f"player:{song('early')}"] == 0


def assert_fails_midway(rig, disk, cause):
    with ExitStack() as broken:
        with rig.held_in("downloading"):
            job = rig.fetch_until("downloading", "midway")
            broken.enter_context(getattr(disk, cause)())
        assert CAUSES[cause] in job.wait(PATIENCE)["error"]
        assert cause != "unmounted" or list(disk.path.iterdir()) == []


def test_a_real_mount_that_fails_at_start_and_later(mounted, make_rig, letsdj):
    rig = make_rig(ROADIE_DATA_DIR=str(mounted.path), ROADIE_MIN_FREE_MB="1")
    with mounted.unmounted():
        rig.cluster.run_roles("fetch")
        assert_fails_early(rig, "unmounted")
        assert list(mounted.path.iterdir()) == []
    assert letsdj.fetch(song("kept")).wait(PATIENCE) == DONE
    for cause in CAUSES:
        with getattr(mounted, cause)():
            assert_fails_early(rig, cause)
    for cause in ("full", "unmounted"):
        assert_fails_midway(rig, mounted, cause)
    assert letsdj.fetch(song("midway")).wait(PATIENCE) == DONE
    assert set(letsdj.tracks) == {song("kept"), song("midway")}
    rig.assert_sound()


def test_a_library_on_a_disk_of_its_own_keeps_its_free_space(mounted, tmp_path):
    storage = Storage(StorageSettings(data_dir=tmp_path / "roomy", min_free_mb=30))
    storage.root.mkdir()
    storage.library.symlink_to(mounted.path)
    storage.create()
    storage.require_room(0, in_library=False)
    with pytest.raises(Failure, match="disk is full"):
        storage.require_room(0)


def test_a_plain_folder_that_fails_at_start_and_later(plain, make_rig, letsdj):
    rig = make_rig(ROADIE_DATA_DIR=str(plain.path))
    cluster = rig.cluster
    with plain.unmounted():
        with letsdj.faults.down():
            cluster.role("poller")
            rig.wait_for_log("backing off")
        cramped = cluster.role("worker", "fetch", ROADIE_MIN_FREE_MB=str(10**12))
        assert_fails_early(rig, "unmounted")
        assert list(plain.path.iterdir()) == []
    assert_fails_early(rig, "full")
    cramped.terminate()
    cramped.wait(PATIENCE)

    with plain.unwritable():
        cluster.role("worker", "fetch")
        assert_fails_early(rig, "unwritable")
    assert letsdj.fetch(song("kept")).wait(PATIENCE) == DONE
    assert_fails_midway(rig, plain, "unmounted")
    with plain.unmounted():
        removal = cluster.run("library", "remove", "--yes", song("kept"))
    assert removal.returncode
    assert "not mounted" in removal.stdout + removal.stderr
    assert set(letsdj.tracks) == {song("kept")}
    rig.assert_sound()


def test_a_read_only_library_loses_nothing_and_a_full_disk_that_redis_shares_can_be_freed(mounted, make_rig, letsdj):
    rig, letsdj.allow_replacement = make_rig(ROADIE_DATA_DIR=str(mounted.path), ROADIE_MIN_FREE_MB="1"), True
    cluster = rig.cluster
    kill(cluster.redis_server)
    cluster.start_redis(folder=mounted.device)
    cluster.run_roles("fetch")
    assert [letsdj.fetch(song(name)).wait(PATIENCE) for name in ("kept", "doomed")] == [DONE, DONE]

    with mounted.unwritable():
        assert "read-only" in cluster.run("library", "remove", "--yes", song("doomed")).stderr
    assert len(letsdj.tracks) == len(rig.stored()) == 2

    with mounted.full():
        rig.wait_for_log("can't write to its disk")
        assert "`roadie library remove` still works" in cluster.run("status").stderr
        assert cluster.run("library", "remove", "--yes", song("doomed")).stderr == ""
        assert list(letsdj.tracks) == [song("kept")]
        assert len(rig.stored()) == cluster.redis.hlen("roadie:index:tracks") == 1
