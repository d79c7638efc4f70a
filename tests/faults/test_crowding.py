"""Work that stands in a singer's way: files on a disk that hangs, long encodings, and containers on one machine."""

import fcntl
import json
import sys

import pytest

from roadie.board.records import Demand, Holder
from roadie.model import purposes
from roadie.model.jobs import Job, Phase, Progress
from roadie.model.purposes import Pool
from sandbox.cluster import wait_until
from sandbox.collection import write_video
from sandbox.victims import ffmpegs_of, hanging
from sandbox.youtube.moods import HEADSET, TV, Mood
from tests.faults.rig import song
from tests.songs import prefetch_of
from tests.support import DONE, PATIENCE, probe
from workers.pool import slots


@pytest.mark.skipif(not hasattr(fcntl, "F_SETLEASE"), reason="only Linux has leases on files")
def test_files_on_a_disk_that_hangs_hold_up_no_later_singer(make_cluster, services_of, roadie, tmp_path):
    video = write_video(tmp_path / "one.mp4", 1).read_bytes()
    (folder := tmp_path / "karaoke").mkdir()
    for name in ("Africa", "Rosanna"):
        (folder / f"Toto - {name}.mp4").write_bytes(video)
    settings = {"ROADIE_COLLECTION": str(folder), "ROADIE_FETCH_CONCURRENCY": "2", "ROADIE_RETRY_SECONDS": "1"}
    cluster = make_cluster(**settings).run_roles("fetch")
    letsdj, services = cluster.letsdj, services_of(cluster)
    wait_until(services.collection.report, "the scan")

    with hanging(folder.iterdir()):
        with letsdj.together():
            files = [letsdj.fetch(it, position=1) for it in services.collection.find("toto")]
            later = letsdj.fetch(song("later"), position=5)
        assert later.wait(PATIENCE) == DONE
        assert not {job.status for job in files} & {"done", "failed"}
        wait_until(services.disks_away, "the disk to be missed")
        assert "own karaoke files can't be read" in roadie(cluster, "status").stdout
    assert [job.wait(PATIENCE) for job in files] == [DONE] * 2


def test_an_encoding_makes_way_for_the_next_singer(make_rig):
    rig = make_rig(ROADIE_FETCH_CONCURRENCY="1")
    rig.cluster.run_roles("fetch")
    encoded = rig.letsdj.fetch("vp9only____", position=3)
    [encoder] = wait_until(lambda: ffmpegs_of(rig.cluster.roles["fetch"], "libx264"), "the encoding")
    wait_until(lambda: (work := rig.work_of(encoded)) and work.phase == "converting" and work.percent, "its percent")
    encoder.suspend()  # As if the song were very long.

    assert rig.letsdj.fetch(song("first"), position=0).wait(PATIENCE) == DONE
    assert encoded.wait(PATIENCE) == DONE
    rig.assert_sound()


def test_giving_way_uses_up_none_of_a_songs_tries(cluster, services, letsdj, youtube):
    cluster.run_roles()
    job = letsdj.fetch(song("patient"))
    for _ in range(2):
        lease = wait_until(lambda: services.board.take(Pool.FETCH, Holder("id", "fetch@here", "here")), "the job")
        services.board.renew(lease, Progress(phase=Phase.DOWNLOADING), Demand.TRANSFERRING)
        services.board.hand_back(lease)
    youtube.mood = Mood(outages={HEADSET: 429}, failures_left=2, treatments={TV: "withhold"})
    cluster.role("worker", "fetch")
    assert job.wait(PATIENCE) == DONE
    assert probe(services.library.media_path(song("patient")))["video"]["height"] == 720


@pytest.mark.skipif(sys.platform != "linux", reason="containers need Linux")
def test_containers_with_their_own_host_names_are_one_machine(monkeypatch):
    ids = set()
    for host in ("first", "second"):
        monkeypatch.setattr("socket.gethostname", lambda host=host: host)
        ids.add(slots.machine_id())
    assert len(ids) == 1


def test_status_names_each_purpose(cluster, services, roadie):
    waiting = [Job(purposes.SCAN, "your files"), prefetch_of(song("heard")), Job(purposes.PRELOAD, song("listed"))]
    services.board.add([*waiting, Job(purposes.REPAIR, song("lost"))])
    fetches = json.loads(roadie(cluster, "status", "--json").stdout)["queues"][0]
    assert fetches["preloads"] == 1
    assert fetches["others"] == {"repair": 1, "scan": 1, "prefetch": 1}
    assert "repair: 1, scan: 1, prefetch: 1" in roadie(cluster, "status").stdout
