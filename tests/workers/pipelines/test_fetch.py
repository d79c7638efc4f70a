"""A fetch that meets the repair of an outdated song."""

from dataclasses import replace

import pytest

from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.keys import key_id
from roadie.model.own_files import File
from roadie.model.purposes import Pool
from roadie.model.tracks import Recipe
from roadie.settings.groups import AnnouncementSettings, load
from tests.songs import shelve
from tests.support import slot_here

SONG = "file.0123456789abcdef"


@pytest.fixture
def slots(services):
    """The song is in the library, but its file has changed, and is out of reach."""
    ANNOUNCED.write(services.redis, announcement(load(AnnouncementSettings)))
    services.library.describe(replace(shelve(services, SONG), recipe=Recipe(SONG, fingerprint=1)))
    file = File(0, "Africa.mp4", None, 1000, "Africa", None, None, None, False, None, "africa", stamp=2)
    services.collection.put({SONG: file})
    with slot_here(services, Pool.FETCH) as slots:
        yield slots


def test_a_key_that_waits_for_a_repair_is_made_from_the_old_song_if_that_fails(services, slots):
    services.board.add([Job(purposes.REPAIR, SONG)])
    repair = slots.take(Pool.FETCH)
    services.board.add([key := Job(purposes.PRELOAD, key_id(SONG, 2), position=-1)])
    slots.work(slots.take(Pool.FETCH))

    slots.work(repair)
    assert services.board.follow([key.id])[key.id].outcome is None
    assert slots.take(Pool.FETCH).subject == key.subject


def test_a_fetch_that_joins_a_repair_undoes_a_waiting_removal(services, slots):
    services.collection.drop([SONG])  # So the repair finds nothing left to do.
    services.board.add([Job(purposes.REPAIR, SONG)])
    repair = slots.take(Pool.FETCH)
    services.removals.ask([SONG])
    services.board.add([Job(purposes.PRELOAD, SONG, position=-1)])

    assert slots.work(repair).result.state == "done"
    assert services.removals.pending() == []
