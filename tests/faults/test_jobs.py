"""Jobs that share a song, wait long or run out of time."""

from sandbox.cluster import wait_until
from tests.faults.rig import song, wait_for_reports
from tests.support import DONE, PATIENCE


def test_jobs_for_one_song_share_a_download_and_outlive_each_other(make_rig, letsdj):
    rig = make_rig(ROADIE_FETCH_CONCURRENCY="2")
    rig.cluster.run_roles("fetch")
    with rig.held_in("converting"):
        jobs = [rig.fetch_until("converting", "shared") for _ in range(5)]
        for job, via in zip(jobs, ["poll", "report", "404"], strict=False):
            letsdj.cancel(job, via)
        wait_until(lambda: len(rig.work_of(jobs[-1]).job_ids) == 2, "the cancelled jobs to leave")
    assert [job.wait(PATIENCE) for job in jobs[3:]] == [DONE, DONE]
    assert rig.downloads(jobs[0]) == 1

    with rig.held_in("converting"):
        letsdj.cancel(rig.fetch_until("converting", "unwanted"))
        rig.assert_sound()
    assert len(rig.stored()) == 1


def test_a_hundred_waiting_fetches_are_kept_and_hold_up_no_search(make_rig, letsdj):
    letsdj.quiet_seconds = 8
    rig = make_rig(ROADIE_KEEPALIVE_SECONDS="2.5")
    rig.cluster.run_roles("fetch", "search")
    with rig.held_in("converting"):
        running = rig.fetch_until("converting", "running")
        with letsdj.together():
            waiting = [letsdj.fetch(f"wait{position:07}", position) for position in range(2, 102)]
        for number in range(4):
            assert letsdj.search(f"song {number}").wait(PATIENCE)["results"]
            wait_for_reports(waiting[-1], 1)
        assert waiting[-1].heard_at - waiting[-1].claimed_at > letsdj.quiet_seconds
        assert {(job.handouts, job.status) for job in waiting} == {(1, "claimed")}
        with letsdj.together():
            for job in waiting[1:]:
                letsdj.cancel(job)
        wait_until(lambda: len(rig.board.overview().works) == 2, "the cancelled fetches to leave")
    assert [running.wait(PATIENCE), waiting[0].wait(PATIENCE)] == [DONE, DONE]
    rig.assert_sound()


def test_a_job_past_its_time_limit_fails_and_another_for_its_song_goes_on(make_rig, letsdj):
    rig = make_rig(ROADIE_FETCH_TIMEOUT_SECONDS="16")
    rig.cluster.run_roles("fetch")
    with rig.held_in("verifying"):
        early = rig.fetch_until("verifying", "late")
        wait_until(lambda: early.heard_at - early.claimed_at > 8, "the time limit to come near")
        later = letsdj.fetch(song("late"))
        assert "time limit of 16 seconds" in early.wait(PATIENCE)["error"]
    assert later.wait(PATIENCE) == DONE
    assert rig.downloads(later) == 1
    rig.assert_sound()
