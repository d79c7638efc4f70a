"""The poller's repairs, step by step."""

import pytest

from poller.upkeep.repairs import Repairs
from poller.upkeep.sync import LibrarySync
from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.model.failures import Cause, Failure
from roadie.model.purposes import Kind
from roadie.model.tracks import Track
from roadie.monitoring.checks import Topic
from roadie.settings.groups import AnnouncementSettings, PollerSettings, load
from sandbox.cluster import wait_until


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
    lease = services.board.take(Kind.FETCH, "test")
    assert (lease.subject, lease.is_preload) == (last, False)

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
