"""Trouble in a job's last moments, between a finished song and its outcome."""

import os
from contextlib import ExitStack, contextmanager, suppress

import pytest

from roadie.letsdj.announcement import ANNOUNCED
from sandbox.cluster import wait_until
from sandbox.victims import frozen, kill
from tests.faults.rig import PICTURE_ITAG, song
from tests.songs import link, shelve
from tests.support import DONE, PATIENCE


@pytest.fixture
def cluster(working):
    # Its first sync sends every song, and would hide one that was forgotten.
    wait_until(lambda: "library read" in working.log, "the poller's first sync")
    return working


@contextmanager
def about_to_publish(cluster, services, name):
    """A fetch whose song is made, and whose worker waits for the disk as it looks for a stored name."""
    description = services.library.media_path(name).with_suffix(".json")
    os.mkfifo(description)
    job = cluster.letsdj.fetch(name)

    def open_once_it_is_being_read():
        with suppress(OSError):
            return os.open(description, os.O_WRONLY | os.O_NONBLOCK)

    pipe = wait_until(open_once_it_is_being_read, "the song to be made")
    description.unlink()
    try:
        yield job
    finally:
        os.close(pipe)


@contextmanager
def without_the_poller(cluster):
    with cluster.letsdj.faults.excused(), frozen(cluster.poller):
        yield


@contextmanager
def without_redis(cluster):
    kill(cluster.redis_server)
    try:
        yield
    finally:
        cluster.start_redis()


@contextmanager
def failing_in_redis(cluster, key):
    """Only this key answers with errors, so the board goes on."""
    saved = cluster.redis.dump(key)
    cluster.redis.set(key, "of the wrong type")
    try:
        yield
    finally:
        cluster.redis.delete(key)
        if saved:
            cluster.redis.restore(key, 0, saved)


def failed_attempts(cluster, job):
    """A second try can be over before lets.dj hears of it."""
    return [line for line in cluster.log.splitlines() if job.id in line and "attempt failed" in line]


def test_a_song_that_its_worker_could_not_sync_is_synced_by_the_poller(cluster, services):
    letsdj, name = cluster.letsdj, song("refused")
    with letsdj.faults.refusing_syncs(422, "no"):
        assert "refused to add it" in letsdj.fetch(name).wait(PATIENCE)["error"]
    assert services.library.find(name)
    wait_until(lambda: name in letsdj.tracks, "the poller to sync the song")


def test_a_worker_that_has_lost_its_work_publishes_nothing(cluster, services):
    letsdj, name, next_name = cluster.letsdj, song("lost"), song("next")
    with ExitStack() as stack:
        with about_to_publish(cluster, services, name) as job:
            following = letsdj.fetch(next_name, 2)
            wait_until(lambda: services.board.holds(following.id), "the next job to be claimed")
            # It would sweep the worker's folder, and leave it nothing to publish.
            stack.enter_context(without_the_poller(cluster))
            letsdj.cancel(job)
            services.board.cancel([job.id])
        wait_until(lambda: next_name in letsdj.tracks, "the only slot to move on")
    assert following.wait(PATIENCE) == DONE
    assert services.library.find(name) is None
    assert name not in letsdj.tracks


def test_a_song_that_leaves_the_library_before_its_sync_is_not_reported_ready(cluster, services):
    letsdj, name = cluster.letsdj, song("vanished")
    with letsdj.faults.refusing_syncs(503, "later"):
        job = letsdj.fetch(name)
        wait_until(lambda: services.library.find(name), "the song to be published")
        services.library.delete(name)
        wait_until(lambda: job.outcome or services.library.find(name), "the song to be made again")
        assert job.outcome is None
    assert job.wait(PATIENCE) == DONE
    assert name in letsdj.tracks


def test_a_fetch_waits_while_the_provider_has_no_address(cluster, services):
    name, announced = song("homeless"), ANNOUNCED.read(services.redis)
    with ExitStack() as stack:
        with about_to_publish(cluster, services, name) as job:
            stack.enter_context(without_the_poller(cluster))
            ANNOUNCED.write(services.redis, None)
        wait_until(lambda: services.index.get([name]), "the worker to begin its sync")
        ANNOUNCED.write(services.redis, announced)
    assert job.wait(PATIENCE) == DONE
    assert failed_attempts(cluster, job) == []


def test_a_correction_that_only_the_disk_remembers_outlives_a_repair_and_shows_in_searches(cluster, services):
    letsdj, name = cluster.letsdj, song("renamed")
    shelve(services, name, "Corrected")
    services.library.media_path(name).unlink()
    assert letsdj.fetch(name).wait(PATIENCE) == DONE
    assert letsdj.tracks[name]["title"] == "Corrected"
    assert [it["title"] for it in letsdj.search(link(name)).wait(PATIENCE)["results"]] == ["Corrected"]


def test_a_library_song_that_is_asked_for_counts_as_used_so_the_ceiling_spares_it(cluster, services):
    name = song("encore")
    shelve(services, name)
    assert cluster.letsdj.fetch(name).wait(PATIENCE) == DONE
    wait_until(lambda: name in services.last_used.times(), "the use to be noted")


def test_a_search_is_answered_although_the_index_cannot_be_read(cluster):
    with failing_in_redis(cluster, "roadie:index:tracks"):
        outcome = cluster.letsdj.search("slow river").wait(PATIENCE)
    assert outcome.get("results")


def test_a_preview_is_ready_although_older_ones_cannot_be_evicted(cluster):
    cluster.role("worker", "preview")
    with failing_in_redis(cluster, "roadie:plays:previews"):
        job = cluster.letsdj.preview(song("clip"))
        assert job.wait(PATIENCE) == DONE
    assert failed_attempts(cluster, job) == []


def test_a_finished_song_waits_for_redis_before_it_is_published_and_after_it_is_sent(cluster, services):
    name = song("patient")
    with cluster.letsdj.faults.holding_syncs() as hold:
        with ExitStack() as outage, about_to_publish(cluster, services, name) as job:
            outage.enter_context(without_redis(cluster))
        hold.wait(PATIENCE)
        with without_redis(cluster):
            hold.release()
    assert job.wait(PATIENCE) == DONE
    assert failed_attempts(cluster, job) == []
    assert cluster.youtube.downloads[name, PICTURE_ITAG] == 1
