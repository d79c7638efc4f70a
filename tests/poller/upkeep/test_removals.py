from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from poller.upkeep.removals import Cleanup
from poller.upkeep.repairs import Repairs
from roadie.base.connection import redis_time
from roadie.base.files import MEGABYTE
from roadie.board.records import Demand
from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.letsdj.sync import correct
from roadie.model import purposes
from roadie.model.jobs import Job, Progress
from roadie.settings.groups import PollerSettings, load
from sandbox.cluster import wait_until
from tests.songs import shelve
from tests.support import PATIENCE, take
from workers.attempt.gate import Verdict, verdict

DAY = 86400
SONGS = ["played_last", "played_1st_", "never_old__", "never_new__"]


@pytest.fixture(autouse=True)
def _four_old_songs(services, letsdj):
    """A megabyte in each song, in a library that nobody has used for two days."""
    letsdj.allow_replacement = True
    now = redis_time(services.redis)
    for external_id, days in zip(SONGS, [9, 8, 7, 3], strict=True):
        track = replace(shelve(services, external_id, size=MEGABYTE), added_at=now - days * DAY)
        services.library.describe(track)
        services.index.put([track])
    services.redis.zadd("roadie:plays:library", {"played_last": now - 2 * DAY, "played_1st_": now - 5 * DAY})
    services.board.overview()
    services.redis.hset("roadie:board:state", "party_at", int((now - 2 * DAY) * 1000))
    ANNOUNCED.write(services.redis, announcement(load(PollerSettings)))


def clean_up(services, **settings):
    Cleanup(services, load(PollerSettings).model_copy(update=settings)).step()
    return set(services.library.ids())


def test_the_poller_removes_the_least_recently_played_until_the_rest_fit(cluster, services, letsdj):
    cluster.role("poller", ROADIE_LIBRARY_MAX_MB="2")
    wait_until(lambda: len(services.library.ids()) <= 2, "the ceiling to be enforced")
    assert set(letsdj.tracks) == set(services.library.ids()) == {"played_last", "never_new__"}


def test_nothing_goes_by_default_or_within_the_idle_time(services):
    assert clean_up(services) == set(SONGS)
    assert clean_up(services, library_max_mb=3, library_idle_seconds=3 * DAY) == set(SONGS)
    assert clean_up(services, library_max_mb=3) == set(SONGS) - {"never_old__"}


@pytest.mark.parametrize("activity", ["a party job", "playback", "a Redis flush"])
def test_nothing_goes_while_a_room_may_have_songs_queued(services, activity):
    if activity == "a party job":
        services.board.add([Job(purposes.SEARCH, "abba", id="j1")])
    elif activity == "playback":
        services.last_used.note("played_1st_")
        wait_until(lambda: services.last_used.times()["played_1st_"] > redis_time(services.redis) - DAY, "the play")
    else:
        tracks = services.index.tracks()
        services.redis.flushall()
        services.index.put(tracks)
        ANNOUNCED.write(services.redis, announcement(load(PollerSettings)))
    assert clean_up(services, library_max_mb=1) == set(SONGS)


def test_a_party_that_begins_while_the_removal_waits_stops_it(services):
    services.board.add([Job(purposes.PRELOAD, "preload____", id="p")])
    lease = take(services.board)

    def must_make_way():
        return verdict(lease.work, services.board.renew(lease, Progress(), Demand.TRANSFERRING), 1) is Verdict.GIVE_UP

    with ThreadPoolExecutor(1) as background:
        kept = background.submit(clean_up, services, library_max_mb=1)
        wait_until(must_make_way, "the removal to wait")
        services.board.add([Job(purposes.SEARCH, "abba", id="j1")])
        services.board.hand_back(lease)
    assert kept.result() == set(SONGS)


def test_a_correction_made_during_a_sync_is_not_lost(services, letsdj):
    corrected = replace(services.library.read(SONGS[0]), title="Corrected")
    with ThreadPoolExecutor(1) as background, letsdj.faults.holding_syncs() as hold:
        background.submit(services.catalogue.sync, SONGS)
        hold.wait(PATIENCE)
        correct(services.redis, services.storage, corrected)
    assert services.catalogue.owed(for_seconds=0) == SONGS[:1]
    assert corrected in services.index.tracks()


def test_a_lost_song_that_waits_to_be_removed_is_not_fetched_again(services):
    for external_id in SONGS[:2]:
        services.library.delete(external_id)
    services.removals.ask(SONGS[:1])
    Repairs(services, load(PollerSettings)).step()
    assert [work.subject for work in services.board.overview().works] == [SONGS[1]]
