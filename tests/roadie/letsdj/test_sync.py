"""Whatever goes wrong during a sync or a removal, lets.dj ends up with every song that the library has."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from poller.upkeep.removals import Removing
from poller.upkeep.sync import LibrarySync
from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.letsdj.client import Unavailable
from roadie.letsdj.sync import Busy, correct
from roadie.library.songs import Library
from roadie.model import purposes
from roadie.model.failures import Failure
from roadie.model.jobs import Job
from roadie.settings.groups import AnnouncementSettings, load
from sandbox.cluster import wait_until
from sandbox.letsdj.records import Answer
from tests.songs import shelve, unmounted
from tests.support import PATIENCE

KEPT, DOOMED, NEW = "kept_______", "doomed_____", "new________"


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ROADIE_MEDIA_TOKEN="media-token", ROADIE_RETRY_SECONDS="0.001", SANDBOX_CLOCK_SPEED="1000")


@pytest.fixture(autouse=True)
def poller(services, letsdj):
    """Its syncing, step by step. It has sent two old songs, so it sends no more unless it is given cause."""
    letsdj.allow_replacement = True
    for song in (KEPT, DOOMED):
        shelve(services, song)
    announce(services)
    (poller := LibrarySync(services)).step()
    assert letsdj.tracks.keys() == {KEPT, DOOMED}
    return poller


def announce(services):
    services.board.overview()
    ANNOUNCED.write(services.redis, announcement(load(AnnouncementSettings)))


def lose_redis_data(services):
    services.redis.flushall()
    announce(services)


def listed_in_the_end(poller, letsdj, song):
    wait_until(lambda: poller.step() or song in letsdj.tracks, f"the poller to send {song}")
    return letsdj.tracks.keys()


@contextmanager
def out_of_sight(services, song):
    """As another machine's new song is, on a network disk."""
    hidden = {
        path: path.rename(services.storage.root / path.name) for path in services.storage.library.glob(f"{song}*")
    }
    yield
    for path, aside in hidden.items():
        aside.rename(path)


def after_answering(monkeypatch, letsdj, then):
    """Once lets.dj has taken the next replacement. `then` may give another answer."""
    accept = letsdj.answer_sync

    def answer(body):
        accepted = accept(body)
        return (body["final"] and then()) or accepted

    monkeypatch.setattr(letsdj, "answer_sync", answer)


def test_a_removal_that_lost_its_lock_does_not_drop_a_song_that_was_synced_meanwhile(services, letsdj):
    def another_machine_syncs():
        lose_redis_data(services)
        shelve(services, NEW)
        services.catalogue.sync([NEW])
        return False

    with pytest.raises(Busy, match="lock"):
        services.catalogue.remove([DOOMED], unless=another_machine_syncs)
    assert letsdj.tracks.keys() == {KEPT, DOOMED, NEW}
    assert services.library.find(DOOMED)


def test_a_new_song_that_a_removal_could_not_see_is_sent_again(services, letsdj, poller):
    shelve(services, NEW)
    services.catalogue.sync([NEW])
    with out_of_sight(services, NEW):
        services.catalogue.remove([DOOMED])
    assert letsdj.tracks.keys() == {KEPT}
    assert listed_in_the_end(poller, letsdj, NEW) == {KEPT, NEW}


@pytest.mark.parametrize("news", ["sync", "owe"])
def test_a_removal_keeps_a_new_song_that_an_old_listing_lacks(services, letsdj, monkeypatch, news):
    old_listing = services.library.ids()
    shelve(services, NEW)
    getattr(services.catalogue, news)([NEW])
    monkeypatch.setattr(Library, "ids", lambda _: old_listing)
    services.catalogue.remove([DOOMED])
    assert letsdj.tracks.keys() == {KEPT, NEW}


def test_a_disk_that_goes_during_a_removal_is_not_taken_for_an_empty_library(cluster, services, letsdj, monkeypatch):
    list_songs = Library.ids
    with ExitStack() as away:

        def list_and_unmount(library):
            songs = list_songs(library)
            away.enter_context(unmounted(cluster))
            return songs

        monkeypatch.setattr(Library, "ids", list_and_unmount)
        with pytest.raises(Failure, match="not mounted"):
            services.catalogue.remove([DOOMED])
    assert letsdj.tracks.keys() == {KEPT, DOOMED}


def test_a_removal_keeps_a_song_whose_video_cannot_be_opened_just_now(services, letsdj):
    media = services.library.media_path(KEPT)
    media.unlink()
    media.symlink_to(media)  # Permissions don't stop root.
    services.catalogue.remove([DOOMED])
    assert letsdj.tracks.keys() == {KEPT}


def test_letsdj_drops_nothing_that_a_read_only_disk_would_keep(services, letsdj, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with pytest.raises(Failure, match="read-only"):
        services.catalogue.remove([DOOMED])
    assert letsdj.tracks.keys() == {KEPT, DOOMED}


def test_a_song_is_sent_again_if_the_answer_to_its_removal_was_lost(services, letsdj, poller, monkeypatch):
    after_answering(monkeypatch, letsdj, lambda: Answer.of(502, error="bad gateway"))
    with pytest.raises(Unavailable):
        services.catalogue.remove([DOOMED])
    assert letsdj.tracks.keys() == {KEPT}
    assert listed_in_the_end(poller, letsdj, DOOMED) == {KEPT, DOOMED}


def test_a_song_is_sent_again_if_its_files_could_not_be_deleted(services, letsdj, poller, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Library, "delete", refuse)
    with pytest.raises(PermissionError):
        services.catalogue.remove([DOOMED])
    assert listed_in_the_end(poller, letsdj, DOOMED) == {KEPT, DOOMED}


def test_an_old_song_that_is_kept_at_the_last_moment_is_sent_again(services, letsdj, poller, monkeypatch):
    services.removals.ask([DOOMED])
    after_answering(monkeypatch, letsdj, lambda: services.removals.withdraw([DOOMED]))
    assert services.catalogue.remove_pending(wait_seconds=PATIENCE) == []
    assert listed_in_the_end(poller, letsdj, DOOMED) == {KEPT, DOOMED}


def test_a_song_whose_fetch_is_waiting_for_a_slot_is_not_removed(services, letsdj):
    services.removals.ask([KEPT, DOOMED])
    services.submit([Job(purposes.FETCH, KEPT, id="a-guests")])
    assert services.catalogue.remove_pending(wait_seconds=PATIENCE) == [DOOMED]
    assert letsdj.tracks.keys() == {KEPT}
    assert services.library.find(KEPT)


def test_a_removal_that_letsdj_refused_is_tried_again(services, letsdj):
    removing = Removing(services)
    services.removals.ask([DOOMED])
    with letsdj.faults.refusing_syncs(422, "no"):
        removing.step()
    assert services.removals.pending() == [DOOMED]
    wait_until(lambda: removing.step() or not services.removals.pending(), "another try")
    assert letsdj.tracks.keys() == {KEPT}


def test_a_preview_that_cannot_be_deleted_fails_no_removal(services):
    services.previews.path(DOOMED).mkdir()
    services.removals.ask([DOOMED])
    assert services.catalogue.remove_pending(wait_seconds=PATIENCE) == [DOOMED]


def test_no_song_is_added_while_a_replacement_is_on_its_way(services, letsdj):
    with ThreadPoolExecutor(1) as background, letsdj.faults.holding_syncs() as hold:
        removal = background.submit(services.catalogue.remove, [DOOMED])
        hold.wait(PATIENCE)
        letsdj.faults.hold = None  # A later sync would overtake it, and be wiped out by it.
        shelve(services, NEW)
        with pytest.raises(Busy):
            services.catalogue.sync([NEW])
    removal.result()


def test_a_song_stays_owed_while_the_disk_is_away(cluster, services, letsdj, poller):
    services.catalogue.owe([NEW])
    shelve(services, NEW)
    with unmounted(cluster), pytest.raises(Failure, match="not mounted"):
        services.catalogue.sync([NEW])
    assert listed_in_the_end(poller, letsdj, NEW) == {KEPT, DOOMED, NEW}


def test_a_correction_shows_at_once_and_reaches_letsdj(services, letsdj, poller):
    correct(services.redis, services.storage, replace(services.library.find(KEPT), title="Corrected"))
    assert services.index.get([KEPT])[KEPT].title == "Corrected"
    poller.step()
    assert letsdj.tracks[KEPT]["title"] == "Corrected"


def test_a_sync_that_had_just_read_the_old_name_does_not_bring_it_back(services, monkeypatch):
    read = Library.playable

    def read_and_correct(library, song):
        monkeypatch.setattr(Library, "playable", read)
        track = read(library, song)
        correct(services.redis, services.storage, replace(track, title="Corrected"))
        return track

    monkeypatch.setattr(Library, "playable", read_and_correct)
    services.catalogue.sync([KEPT])
    assert services.index.get([KEPT])[KEPT].title == "Corrected"


def test_a_correction_is_not_written_to_a_folder_that_is_not_the_library(services):
    track = services.library.find(KEPT)
    services.storage.marker.unlink()
    with pytest.raises(Failure, match="not mounted"):
        correct(services.redis, services.storage, replace(track, title="Corrected"))
    assert services.library.find(KEPT) == track


def test_a_song_is_sent_although_redis_forgot_that_it_was_owed_and_another_is_damaged(services, letsdj, poller):
    services.catalogue.owe([NEW])
    shelve(services, NEW)
    services.library.media_path(DOOMED).with_suffix(".json").write_text("{")
    lose_redis_data(services)
    poller.step()
    assert NEW in letsdj.tracks
    assert services.index.ids() == {KEPT, NEW}


@pytest.mark.parametrize("status", [503, 401])
def test_a_page_that_letsdj_did_not_take_is_sent_later(services, letsdj, status):
    shelve(services, NEW)
    restarted = LibrarySync(services)
    with letsdj.faults.refusing_syncs(status, "{}"):
        restarted.step()
    assert NEW not in letsdj.tracks
    assert listed_in_the_end(restarted, letsdj, NEW) == {KEPT, DOOMED, NEW}


def test_an_index_that_was_read_as_the_disk_went_is_read_again(cluster, services, poller, monkeypatch):
    # Only the index can have a song without a video fetched again.
    services.library.media_path(KEPT).unlink()
    lose_redis_data(services)
    list_songs = Library.described_ids
    with ExitStack() as away, monkeypatch.context() as patch:

        def list_and_unmount(library):
            songs = list_songs(library)
            away.enter_context(unmounted(cluster))
            return songs

        patch.setattr(Library, "described_ids", list_and_unmount)
        with pytest.raises(Failure, match="not mounted"):
            poller.step()
    poller.step()
    assert services.index.ids() == {KEPT, DOOMED}
