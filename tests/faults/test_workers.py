"""Workers that are killed, frozen or told to stop."""

import os
import signal
from contextlib import ExitStack

from sandbox.cluster import wait_until
from sandbox.victims import ffmpegs_of, frozen, kill, runners_of
from tests.faults.rig import song
from tests.support import DONE, PATIENCE, has_ended, probe


def wait_for_retry(job):
    wait_until(lambda: "retrying" in job.phases, f"{job} to be retried")


def ffmpeg_of(worker):
    return wait_until(lambda: ffmpegs_of(worker), "ffmpeg to start")[0]


def test_a_fetch_survives_its_runner_in_any_phase(make_rig):
    rig = make_rig()
    worker = rig.cluster.run_roles("fetch").roles["fetch"]
    for phase in ("starting", "downloading", "converting", "verifying"):
        with rig.held_in(phase):
            job = rig.fetch_until(phase, phase)
            runners_of(worker)[0].kill()
            wait_for_retry(job)
        assert job.wait(PATIENCE) == DONE
    assert [set(probe(path)) for path in rig.stored()] == [{"video", "audio"}] * 4
    rig.assert_sound()


def test_a_fetch_survives_two_deaths_and_fails_on_the_third(make_rig, letsdj):
    rig = make_rig()
    worker = rig.cluster.run_roles("fetch").roles["fetch"]
    with rig.held_in("verifying"):
        job = letsdj.fetch(song("doomed"))
        for restarts in range(3):
            wait_until(lambda n=restarts: (it := rig.work_of(job)) and (it.restarts, it.phase) == (n, "verifying"))
            runners_of(worker)[0].kill()
        assert "crashed three times" in job.wait(PATIENCE)["error"]
    assert rig.stored() == []
    assert letsdj.fetch(song("doomed")).wait(PATIENCE) == DONE
    rig.assert_sound()


def test_a_fetch_survives_its_whole_worker(make_rig):
    rig = make_rig()
    worker = rig.cluster.run_roles("fetch").roles["fetch"]
    with rig.held_in("downloading"):
        job = rig.fetch_until("downloading", "worker")
        ffmpeg = ffmpeg_of(worker)
        kill(worker)
        rig.cluster.role("worker", "fetch")
        wait_until(lambda: has_ended(ffmpeg), "ffmpeg to die with its worker")
        wait_for_retry(job)
    assert job.wait(PATIENCE) == DONE
    rig.assert_sound()


def test_a_busy_worker_leaves_tickets_to_others(make_rig, letsdj):
    rig = make_rig()
    rig.cluster.run_roles("fetch")
    with rig.held_in("verifying"):
        rig.fetch_until("verifying", "busy")
        waiting = letsdj.fetch(song("waiting"), 2)
        wait_until(lambda: waiting.reports, "the job to have waited")
        rig.cluster.poller.kill()  # Which would replace a ticket that the busy worker took.
        assert rig.cluster.redis.llen("roadie:celery:fetch")
        rig.cluster.role("worker", "fetch")
        rig.wait_for_work(waiting, "running")


def test_a_worker_frozen_past_its_lease_reports_and_publishes_nothing(make_rig):
    rig = make_rig()
    sleeper = rig.cluster.run_roles("fetch").roles["fetch"]
    with ExitStack() as freeze:
        with rig.held_in("verifying"):
            job = rig.fetch_until("verifying", "frozen")
            freeze.enter_context(frozen(sleeper))
        # Its runner goes on, so the worker wakes to a verified song that is ready to publish.
        rig.cluster.role("worker", "fetch")
        assert job.wait(PATIENCE) == DONE
        [stored] = rig.stored()
        published, reports = stored.stat().st_ino, len(job.reports)
    rig.wait_for_log("given to another worker")
    sleeper.terminate()
    sleeper.wait(PATIENCE)
    assert (stored.stat().st_ino, len(job.reports)) == (published, reports)
    rig.assert_sound()


def test_a_worker_told_to_stop_hands_its_work_back(make_rig, letsdj):
    # A lease that outlasts the test, so that only handing back can free the work.
    rig = make_rig(ROADIE_LEASE_SECONDS="600")
    worker = rig.cluster.run_roles("fetch").roles["fetch"]
    with rig.held_in("converting"):
        job = letsdj.fetch(song("handed"))
        for send in (os.kill, os.killpg):
            wait_until(lambda: (work := rig.work_of(job)) and work.phase == "converting")
            send(worker.pid, signal.SIGTERM)
            rig.wait_for_work(job, "waiting")
            assert worker.wait(PATIENCE) == 0
            worker = rig.cluster.role("worker", "fetch")
    assert job.wait(PATIENCE) == DONE
    assert "retrying" in job.phases
    assert [name for name in rig.board.overview().tally if name[0] != "job"] == []
    rig.assert_sound()


def test_a_worker_with_other_settings_announces_the_pollers(make_rig, letsdj):
    rig = make_rig(ROADIE_PENDING_FETCHES_PER_ROOM="7")
    rig.cluster.run_roles()
    announced = letsdj.announcement
    rig.cluster.role(
        "worker",
        "fetch",
        ROADIE_BASE_URL="http://127.0.0.1:1",
        ROADIE_MEDIA_TOKEN="another",
        ROADIE_CONSOLE_PASSWORD="",
        ROADIE_PENDING_FETCHES_PER_ROOM="1",
        ROADIE_GUEST_REQUESTS="false",
    )
    assert letsdj.fetch(song("settings")).wait(PATIENCE) == DONE
    assert announced["limits"]["pendingFetchesPerRoom"] == 7
    assert all(announced.items() <= sync.items() for sync in letsdj.syncs)
    rig.assert_sound()
