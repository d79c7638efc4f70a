"""Redis restarted, frozen and flushed, with one job running and one waiting."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from redis import RedisError

from roadie.model import purposes
from roadie.model.jobs import Job
from sandbox.cluster import wait_until
from sandbox.victims import frozen, kill
from tests.faults.rig import song, wait_for_reports
from tests.support import DONE, PATIENCE

BARE = {"state": "working"}


@contextmanager
def restarted(cluster):
    kill(cluster.redis_server)
    yield
    cluster.start_redis()


@pytest.fixture
def rig(make_rig):
    rig = make_rig()
    rig.cluster.run_roles("fetch", "serve")
    yield rig
    assert [role.poll() for role in (rig.cluster.poller, *rig.cluster.roles.values())] == [None] * 3


def test_jobs_and_playback_go_on_through_a_restart_and_a_freeze(rig, letsdj):
    played = letsdj.fetch(song("played"))
    played.wait(PATIENCE)
    media = rig.stored()[0].read_bytes()
    for name, outage in [("freeze", frozen(rig.cluster.redis_server)), ("restart", restarted(rig.cluster))]:
        with rig.held_in("converting"):
            running = rig.fetch_until("converting", f"{name}1")
            waiting, unwanted = (letsdj.fetch(song(f"{name}{number}"), number) for number in (2, 3))
            rig.wait_for_work(unwanted, "waiting")
            with outage:
                wait_for_reports(waiting, 1)
                late = letsdj.fetch(song(f"{name}2"), 2)
                letsdj.cancel(unwanted, via="report")
                wait_until(lambda job=unwanted: job.told_at, "the poller to hear of the cancellation")
                wait_until(lambda job=running: job.reports[-1].body == BARE, "a report without the board")
                assert rig.play(played).content == media
                assert late.handouts == 0
            wait_until(lambda job=unwanted: not rig.work_of(job), "the cancellation to reach the board")
        jobs = (running, waiting, late)
        assert [job.wait(PATIENCE) for job in jobs] == [DONE] * 3
        assert [(job.handouts, rig.downloads(job)) for job in jobs] == [(1, 1)] * 3
        assert (len(unwanted.told_at), rig.downloads(unwanted)) == (1, 0)
    rig.assert_sound()


def test_jobs_come_back_after_a_flush_and_go_on_without_phases(rig, letsdj):
    played = letsdj.fetch(song("played"))
    played.wait(PATIENCE)
    with rig.held_in("verifying"):
        running = rig.fetch_until("verifying", "running")
        waiting = letsdj.fetch(song("waiting"), 2)
        rig.wait_for_work(waiting, "waiting")
        rig.cluster.redis.flushall()
        assert rig.play(played).content == rig.stored()[0].read_bytes()
        rig.wait_for_work(running, "running")
        wait_for_reports(running, 2)
    assert [running.wait(PATIENCE), waiting.wait(PATIENCE)] == [DONE, DONE]
    assert [job.handouts for job in (played, running, waiting)] == [1, 1, 1]
    assert running.phases[-1] == "verifying"
    assert rig.cluster.redis.hlen("roadie:index:tracks") == 3
    rig.assert_sound()


def test_the_poller_says_nothing_of_a_job_that_ended_just_before_an_outage(make_rig, letsdj):
    # Sweeps so far apart that the job starts and ends between two of them.
    rig = make_rig(ROADIE_POLL_SECONDS="2", ROADIE_LEASE_SECONDS="5", ROADIE_KEEPALIVE_SECONDS="0.5")
    rig.cluster.run_roles("fetch")
    with rig.held_in("verifying"):
        first = rig.fetch_until("verifying", "first")
        ending, unanswered = letsdj.fetch("private____", 2), letsdj.search("no worker takes this")
        wait_for_reports(ending, 1)
    assert first.wait(PATIENCE) == DONE
    assert "private" in ending.wait(PATIENCE)["error"]
    wait_until(lambda: not rig.board.holds(ending.id))
    with restarted(rig.cluster):
        rig.wait_for_log("Redis is not answering")
        wait_for_reports(unanswered, 1)
    letsdj.cancel(unanswered)
    rig.assert_sound()


def test_a_turn_that_an_outage_left_open_is_given_up_afterwards(make_cluster, services_of, letsdj):
    cluster = make_cluster(ROADIE_LEASE_SECONDS="600", ROADIE_REPORT_SECONDS="0.001")
    speaker, other = services_of(cluster), services_of(cluster)
    job = letsdj.search("any")
    job.handed_out_at.append(job.created_at)
    speaker.board.add([Job(purposes.SEARCH, "any", id=job.id)])
    with letsdj.faults.slow(2), ThreadPoolExecutor(1) as background:
        reporting = background.submit(speaker.reporter.report, job.id)
        wait_until(lambda: job.reports, "the report to arrive")
        with restarted(cluster), pytest.raises(RedisError):
            reporting.result()
    assert other.board.take_turn(job.id, None, 13) is None
    speaker.reporter.catch_up()
    assert cluster.redis.hget(f"roadie:jobs:job:{job.id}", "turn") is None


def test_a_pool_outlives_an_error_that_celery_does_not_expect(make_cluster, letsdj):
    cluster = make_cluster().run_roles("search")
    cluster.redis.set("roadie:celery:search", "not a list")
    wait_until(lambda: "Connection to broker lost" in cluster.log, "Celery to meet the error")
    cluster.redis.delete("roadie:celery:search")
    assert letsdj.search("afterwards").wait(PATIENCE)["results"]
    assert "Unrecoverable error" not in cluster.log
    assert cluster.roles["search"].poll() is None
    cluster.roles["search"].terminate()
    assert cluster.roles["search"].wait(PATIENCE) == 0
