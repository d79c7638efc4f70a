"""Pollers that die or run side by side, and songs that lets.dj never heard of."""

from dataclasses import replace

from roadie.letsdj.announcement import TRACKS_PER_SYNC
from sandbox.cluster import wait_until
from sandbox.victims import kill
from tests.faults.rig import song, wait_for_reports
from tests.support import DONE, PATIENCE


def test_jobs_finish_without_a_poller_and_once_with_two(make_rig, letsdj):
    rig = make_rig()
    cluster = rig.cluster.run_roles("fetch")
    with rig.held_in("converting"):
        running = rig.fetch_until("converting", "running")
        waiting = letsdj.fetch(song("waiting"))
        rig.wait_for_log(waiting.id)
        kill(cluster.poller)
    assert [running.wait(PATIENCE), waiting.wait(PATIENCE)] == [DONE, DONE]

    pollers = [cluster.role("poller", ROADIE_METRICS_BIND="127.0.0.1:0") for _ in range(2)]
    wait_until(lambda: cluster.log.count("announced to lets.dj") == 3, "both pollers to start")
    with rig.held_in("converting"):
        jobs = [letsdj.fetch(song(f"pair{number}x"), number) for number in range(3)]
        for job in jobs:
            wait_for_reports(job, 1)
            letsdj.hand_out_again(job)
        wait_for_reports(jobs[-1], 1)
    assert [job.wait(PATIENCE) for job in jobs] == [DONE] * 3
    assert [rig.downloads(job) for job in (running, waiting, *jobs)] == [1] * 5
    assert [poller.poll() for poller in pollers] == [None, None]
    rig.assert_sound()


def test_a_song_published_before_a_crash_is_synced_later(make_rig, letsdj, services_of):
    rig = make_rig()
    cluster = rig.cluster.run_roles("fetch")
    with letsdj.faults.refusing_syncs(503, "later"):
        job = letsdj.fetch(song("unsynced"))
        wait_until(rig.stored, "the song to be published")
        kill(cluster.roles["fetch"])
        letsdj.cancel(job)
        assert letsdj.tracks == {}
    wait_until(lambda: song("unsynced") in letsdj.tracks, "the poller to sync the song")

    kill(cluster.poller)
    library = services_of(cluster).library
    for number in range(2 * TRACKS_PER_SYNC):
        copy = replace(library.read(song("unsynced")), external_id=f"copy{number:07}")
        library.describe(copy)
        library.media_path(copy.external_id).hardlink_to(library.media_path(song("unsynced")))
    letsdj.tracks, letsdj.syncs = {}, []
    cluster.role("poller")
    wait_until(lambda: len(letsdj.tracks) == 2 * TRACKS_PER_SYNC + 1, "the library to be sent again")
    assert [len(sync["tracks"]) for sync in letsdj.syncs if sync["tracks"]] == [TRACKS_PER_SYNC, TRACKS_PER_SYNC, 1]
    assert {sync["final"] for sync in letsdj.syncs} == {False}
    rig.assert_sound()
