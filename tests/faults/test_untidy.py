"""A home lab as owners really keep it: folders of their own, small disks, old backups, and shares that go away."""

import json
import os
import shutil
import time

import pytest
import requests

from roadie.base.files import MEGABYTE
from sandbox.cluster import wait_until
from sandbox.collection import write_video
from sandbox.youtube.moods import Mood
from tests.faults.disks import MountedDisk
from tests.faults.rig import song
from tests.songs import finished, preload
from tests.support import DONE, PATIENCE


@pytest.fixture
def mounted(tmp_path, processes):
    with MountedDisk(tmp_path) as disk:
        yield disk


def troubles(cluster, roadie):
    return str(json.loads(roadie(cluster, "status", "--json").stdout)["troubles"])


def test_the_owners_own_files_outlast_every_sweep(make_cluster, services_of, tmp_path):
    theirs = ["scratch/thesis/one.tex", "scratch/2026123112000000-1/two.tex", "leaders/poller-notes/three.txt"]
    theirs += ["prefetched/holiday.mp4", "prefetched/list.json", "previews/holiday.mp4", "preloads/finished/tax.json"]
    theirs += ["history/20240101-diary.jsonl"]
    for path in (tmp_path / "data" / it for it in theirs):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"{}" + bytes(2 * MEGABYTE))
        os.utime(path, (0, 0))
    small = {"ROADIE_PREVIEW_MAX_MB": "1", "ROADIE_PREFETCH_MB_PER_HOUR": "4", "ROADIE_LEASE_SECONDS": "1"}
    cluster = make_cluster(ROADIE_DATA_DIR=str(tmp_path / "data"), **small)
    services = services_of(cluster)
    with services.storage.scratch_folder("0123456789abcdef-1") as left_by_a_crash:
        cluster.run_roles("fetch", "preview")
        wait_until(lambda: not left_by_a_crash.exists(), "the sweep")
    assert cluster.letsdj.preview(song("heard")).wait(PATIENCE) == DONE
    wait_until(lambda: services.prefetched.has(song("heard")), "the prefetch")
    finished(services, preload(services, song("listed")))
    wait_until(lambda: any(it.song == song("listed") for it in services.history.stored()), "the history to be stored")
    untouched = [it for it in cluster.data_dir.rglob("*") if it.is_file() and not it.stat().st_mtime]
    assert sorted(str(it.relative_to(cluster.data_dir)) for it in untouched) == sorted(theirs)


def test_what_nobody_queued_makes_room_for_a_singer(mounted, make_cluster, services_of):
    settings = {"ROADIE_MIN_FREE_MB": "8", "ROADIE_PREFETCH_MB_PER_HOUR": "500"}
    cluster = make_cluster(ROADIE_DATA_DIR=str(mounted.path), **settings).run_roles("fetch", "preview")
    services = services_of(cluster)
    assert cluster.letsdj.preview(song("heard")).wait(PATIENCE) == DONE
    wait_until(lambda: services.prefetched.has(song("heard")), "the prefetch")
    spare = shutil.disk_usage(mounted.path).free - 8 * MEGABYTE
    for name in ("older", "newer"):
        services.prefetched.path(song(name)).write_bytes(bytes(spare // 2 - 10_000))

    assert cluster.letsdj.fetch(song("singer")).wait(PATIENCE) == DONE
    assert services.prefetched.has(song("newer"))
    assert services.previews.has(song("heard"))


def test_songs_that_an_old_backup_lacks_are_fetched_when_a_player_asks(make_cluster, services_of, roadie):
    cluster = make_cluster().run_roles("fetch", "serve")
    letsdj, services = cluster.letsdj, services_of(cluster)
    letsdj.allow_replacement = True
    assert letsdj.fetch(song("removed")).wait(PATIENCE) == DONE
    assert roadie(cluster, "library", "remove", "--yes", song("removed")).exit_code == 0

    key = f"key.up1-{song('removed')}"
    for asked in (song("removed"), key, "no.song", song("forgotten")):
        assert requests.get(letsdj.media_url(asked), timeout=PATIENCE).status_code == 404
    requests.get(letsdj.media_url(song("stranger")) + "x", timeout=PATIENCE)
    wait_until(lambda: {song("forgotten"), key} <= letsdj.tracks.keys(), "the forgotten songs")

    assert requests.get(letsdj.media_url(song("forgotten")), timeout=PATIENCE).status_code == 200
    assert set(services.library.ids()) == {song("forgotten"), key}
    assert song("removed") not in letsdj.tracks
    assert services.index.unknown() == []


def test_a_disk_that_is_away_offers_nothing_and_the_owner_is_told(mounted, make_cluster, services_of, roadie):
    """The share lies below the folder that the owner named."""
    write_video(mounted.path.with_name("Toto - Rosanna.mp4"), 1)
    for name in ("Toto - Africa---ownedcopy01.mp4", "Toto - Pamela.mp4"):
        shutil.copy(mounted.path.with_name("Toto - Rosanna.mp4"), mounted.path / name)
    (folder := mounted.path.parent / "karaoke").mkdir()
    mounted.move_to(folder / "nas")
    folder.with_name("Toto - Rosanna.mp4").rename(folder / "Toto - Rosanna.mp4")
    cluster = make_cluster(ROADIE_COLLECTION=str(folder)).run_roles("fetch", "search")
    letsdj, services = cluster.letsdj, services_of(cluster)

    def files_offered():
        results = letsdj.search("toto").wait(PATIENCE)["results"]
        return {it["title"]: it["externalId"] for it in results if it["externalId"].startswith("file.")}

    wait_until(services.collection.report, "the scan")
    files = files_offered()
    assert sorted(files) == ["Africa", "Pamela", "Rosanna"]
    with mounted.unmounted():
        assert letsdj.fetch(files["Africa"]).wait(PATIENCE) == DONE
        assert cluster.youtube.stats["watch:ownedcopy01"] == 1
        wait_until(lambda: str(folder / "nas") in troubles(cluster, roadie), "the owner to be told, without a scan")
        assert roadie(cluster, "collection", "scan").exit_code == 1
        assert sorted(files_offered()) == ["Africa", "Rosanna"]
    wait_until(lambda: not services.disks_away(), "the disk to be seen again")
    assert files_offered() == files

    with mounted.unmounted():
        wait_until(services.disks_away, "the disk to be missed")
        assert roadie(cluster, "collection", "scan", "--forget").exit_code == 0
        assert "karaoke files" not in troubles(cluster, roadie)


def test_a_mended_file_is_offered_again_and_a_rate_limit_pauses_though_files_match(
    make_cluster, services_of, roadie, tmp_path
):
    whole = write_video(tmp_path / "whole.mp4", 1).read_bytes()
    (folder := tmp_path / "karaoke").mkdir()
    # As a copy from Windows looks until it is complete.
    (file := folder / "Toto - Pamela.mp4").write_bytes(bytes(len(whole)))
    os.utime(file, (time.time() - 60,) * 2)
    cluster = make_cluster(ROADIE_COLLECTION=str(folder)).run_roles("fetch", "search")
    letsdj, services = cluster.letsdj, services_of(cluster)
    wait_until(services.collection.report, "the scan")
    [file_id] = services.collection.find("pamela")

    def is_offered(term):
        return file_id in [it["externalId"] for it in letsdj.search(term).wait(PATIENCE)["results"]]

    assert "damaged" in letsdj.fetch(file_id).wait(PATIENCE)["error"]
    assert not is_offered("toto pamela")
    file.write_bytes(whole)
    assert roadie(cluster, "collection", "scan").exit_code == 0
    assert is_offered("toto pamela")

    cluster.youtube.mood = Mood(outages={"search": 429})
    assert is_offered("pamela")
    assert services.youtube_pace.paused_seconds()
