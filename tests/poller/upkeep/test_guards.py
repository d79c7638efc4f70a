"""What the poller's clean-up must leave alone."""

from dataclasses import replace

import pytest

from poller.upkeep.removals import Cleanup
from roadie.base.connection import redis_time
from roadie.base.files import MEGABYTE
from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.model.failures import Failure
from roadie.settings.groups import PollerSettings, load
from tests.songs import shelve

SONGS = ["oldest_____", "older______", "old________"]


@pytest.fixture(autouse=True)
def _three_songs_of_a_megabyte(services, letsdj):
    letsdj.allow_replacement = True
    services.index.put([replace(shelve(services, it, size=MEGABYTE), added_at=at) for at, it in enumerate(SONGS)])
    services.board.overview()
    services.redis.hset("roadie:board:state", "party_at", 0)  # A new board counts as a party.
    ANNOUNCED.write(services.redis, announcement(load(PollerSettings)))


def clean_up(services, **settings):
    Cleanup(services, load(PollerSettings).model_copy(update=settings)).step()
    return set(services.library.ids())


def test_nothing_is_swept_from_a_folder_that_is_not_the_library(services):
    (folder := services.storage.scratch / "download").mkdir()
    services.storage.marker.unlink()
    with pytest.raises(Failure, match="not mounted"):
        clean_up(services)
    assert folder.exists()


def test_nothing_goes_while_guests_listen_to_previews(services):
    services.previews.last_used.restore({"a_preview__": redis_time(services.redis)})
    assert clean_up(services, library_max_mb=2) == set(SONGS)
    services.previews.last_used.forget(["a_preview__"])
    assert clean_up(services, library_max_mb=2) == set(SONGS[1:])


def test_a_lost_song_takes_no_room_so_no_other_goes_for_it(services):
    services.library.media_path(SONGS[-1]).unlink()
    services.index.note_lost(SONGS[-1])
    assert clean_up(services, library_max_mb=2) == set(SONGS[:-1])
