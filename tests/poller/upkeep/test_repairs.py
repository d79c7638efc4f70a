"""Listed songs whose files are lost, and folders that aren't as `roadie init` left them."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from poller.upkeep.repairs import Repairs
from poller.upkeep.sync import LibrarySync
from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.letsdj.sync import correct
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.tracks import Track
from roadie.monitoring.checks import Topic
from roadie.settings.groups import AnnouncementSettings, PollerSettings, load
from sandbox.cluster import wait_until
from tests.songs import shelve
from tests.support import DONE, PATIENCE, quick_cluster, take


@pytest.fixture(scope="module")
def shared(processes):
    with quick_cluster(SANDBOX_CLOCK_SPEED="50", ROADIE_MIN_FREE_MB="1") as cluster:
        cluster.letsdj.allow_replacement = True
        yield cluster.run_roles("fetch", "serve")


@pytest.fixture
def cluster(working):
    return working


def files_of(services, song):
    return (media := services.library.media_path(song)), media.with_suffix(".json")


@pytest.mark.parametrize(
    "damage",
    [
        lambda media, description: media.unlink(),
        lambda media, description: media.write_bytes(b""),
        lambda media, description: (media.unlink(), description.unlink()),
    ],
    ids=["missing", "empty", "older backup"],
)
def test_a_lost_song_is_fetched_again_under_its_corrected_name(cluster, services, damage):
    assert cluster.letsdj.fetch("lost_______").wait(PATIENCE) == DONE
    before = services.library.find("lost_______")
    correct(services.redis, services.storage, replace(before, title="Corrected"))
    damage(*files_of(services, "lost_______"))
    after = wait_until(lambda: services.library.find("lost_______"), "the repair")
    assert (after.title, after.size_bytes) == ("Corrected", before.size_bytes)
    wait_until(lambda: not services.index.lost(), "the trouble to be over")


def test_a_song_that_cannot_be_fetched_again_is_never_synced_and_the_owner_is_told(cluster, services, roadie):
    track = shelve(services, "private____", "Gone for good")
    services.library.media_path("private____").write_bytes(bytes(10))
    assert services.catalogue.sync(["private____"]) == []
    services.index.put([track])
    wait_until(lambda: services.index.lost().get("private____"), "the repair to fail")
    assert "private____" not in cluster.letsdj.tracks
    shown = " ".join(roadie(cluster, "status").stdout.split())
    assert "Gone for good" in shown
    assert "This video is private." in shown

    services.catalogue.remove(["private____"])
    assert services.index.lost() == {}


def test_folders_that_a_backup_dropped_come_back(cluster):
    for name in ("scratch", "previews", "preloads"):
        shutil.rmtree(cluster.data_dir / name)
    assert cluster.letsdj.fetch("noscratch__").wait(PATIENCE) == DONE


def test_the_library_may_be_on_another_disk(cluster, services):
    library = services.storage.library
    if not Path("/dev/shm").is_dir() or Path("/dev/shm").stat().st_dev == library.stat().st_dev:
        pytest.skip("There is no second disk here.")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        shutil.copytree(library, elsewhere, dirs_exist_ok=True)
        library.rename(library.with_name("before"))
        library.symlink_to(elsewhere)
        assert cluster.letsdj.fetch("otherdisk__").wait(PATIENCE) == DONE
        assert services.library.find("otherdisk__")
        assert not list(library.glob(".*.draft"))
        library.unlink()
        library.mkdir()  # As its mount point would look without the disk.
        with pytest.raises(Failure, match="not mounted"):
            services.catalogue.remove(["otherdisk__"])


def test_a_song_lost_while_stopped_is_found_and_a_request_hurries_it_and_its_return_is_synced(
    make_cluster, services_of
):
    services = services_of(make_cluster(ROADIE_MEDIA_TOKEN="media-token"))
    ANNOUNCED.write(services.redis, announcement(load(AnnouncementSettings)))
    songs = [f"lost{number:07}" for number in range(3)]
    for song in songs:
        services.library.describe(Track(song, "A song", size_bytes=5))
    services.board.overview()
    LibrarySync(services).step()
    (repairs := Repairs(services, load(PollerSettings))).step()
    assert sorted(services.index.lost()) == songs

    [last] = set(songs) - {work.subject for work in services.board.overview().works}
    services.index.note_request(last)
    wait_until(lambda: repairs.step() or len(services.board.overview().works) == 3, "the request to be heard")
    lease = take(services.board)
    assert lease.subject == last
    assert lease.purpose is purposes.URGENT_REPAIR

    services.board.finish(lease, Failure(Cause.PRIVATE))
    services.library.media_path(last).write_bytes(bytes(5))
    Repairs(services, load(PollerSettings)).step()
    assert services.catalogue.owed(for_seconds=-1) == [last]


@pytest.mark.parametrize(("guests_may_ask", "fetched"), [("true", 20), ("false", 0)])
def test_unknown_songs_are_fetched_within_an_allowance_and_the_owner_hears_of_all(
    make_cluster, services_of, guests_may_ask, fetched
):
    services = services_of(make_cluster(ROADIE_MEDIA_TOKEN="media-token", ROADIE_GUEST_REQUESTS=guests_may_ask))
    for number in range(25):
        services.index.note_request(f"unknown{number:04}")
    repairs = Repairs(services, load(PollerSettings))
    wait_until(lambda: repairs.step() or len(services.index.unknown()) == 25, "the requests to be heard")
    repairs.step()
    assert len(services.board.overview().works) == fetched
    [trouble] = services.checks.troubles(Topic.LIBRARY)
    assert "and 22 more" in trouble.text
