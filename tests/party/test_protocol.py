"""What the protocol asks of a provider. docs/contributing/protocol-tests.md maps its rules to these tests."""

from contextlib import suppress

import pytest
import requests

from sandbox.cluster import wait_until
from sandbox.victims import ffmpegs_of
from tests.support import DONE, PATIENCE, has_ended, leaving_no_trace, quick_cluster


@pytest.fixture(scope="module")
def shared_party(processes):
    settings = {
        "ROADIE_SEARCH_RESULTS": "50",
        "ROADIE_GUEST_REQUESTS": "false",
        "ROADIE_PENDING_FETCHES_PER_ROOM": "7",
        "ROADIE_PREVIEW_MAX_MB": "1",
        "ROADIE_FETCH_CONCURRENCY": "2",
    }
    with quick_cluster(**settings) as cluster:
        yield cluster.run_roles("fetch", "search", "preview", "serve")


def downloading(job):
    wait_until(lambda: "downloading" in job.phases, f"{job} to download")
    return job


def test_the_announcement_has_the_addresses_capabilities_and_all_six_limits(party):
    announced = party.letsdj.syncs[0]
    assert announced["baseUrl"] == party.base_url
    assert announced["consoleUrl"] == f"{party.base_url}/console"
    assert announced["capabilities"] == {"canSearchRemotely": True, "canPreview": True}
    assert announced["limits"] == {
        "pendingFetchesPerRoom": 7,
        "pendingFetchesPerPerson": 3,
        "pendingPreviewsPerRoom": 4,
        "guestRequests": False,
        "fetchTimeoutSeconds": 600,
        "previewTimeoutSeconds": 60,
    }


def test_a_search_gives_at_most_50_choosable_videos(party):
    results = party.letsdj.search("plenty").wait(PATIENCE)["results"]
    assert len({result["externalId"] for result in results}) == len(results) == 50
    assert {frozenset(result) for result in results} == {
        frozenset({"externalId", "title", "artist", "durationSeconds", "thumbnailUrl"})
    }
    assert all(len(result["externalId"]) == 11 and result["externalId"] != "livestream_" for result in results)


def test_no_hits_is_done_with_an_empty_list(party):
    assert party.letsdj.search("nothing at all").wait(PATIENCE) == DONE | {"results": []}


@pytest.mark.parametrize(("term", "query"), [("zombie", "zombie karaoke"), ("KARAOKE yellow", "KARAOKE yellow")])
def test_the_added_word_is_not_doubled(party, term, query):
    party.letsdj.search(term).wait(PATIENCE)
    assert party.youtube.queries[-1] == query


def test_a_repeated_term_does_not_reach_youtube(party):
    first = party.letsdj.search("Diễm Xưa").wait(PATIENCE)
    calls = party.youtube.stats["search"]
    assert party.letsdj.search("  DIỄM  xưa").wait(PATIENCE) == first
    assert party.youtube.stats["search"] == calls


def test_a_pasted_link_gives_that_one_video(party):
    outcome = party.letsdj.search("https://youtu.be/PastedLink1?si=abc").wait(PATIENCE)
    assert [result["externalId"] for result in outcome["results"]] == ["PastedLink1"]


def test_fetches_finish_in_position_order(party, monkeypatch):
    monkeypatch.setattr(party.youtube, "mbit", 12)
    with party.letsdj.together():
        jobs = {position: party.letsdj.fetch(f"order{position:06}", position) for position in (40, 3, 700, 12, 1)}
    assert all(job.wait(PATIENCE) == DONE for job in jobs.values())
    assert sorted(jobs, key=lambda position: jobs[position].ended_at) == [1, 3, 12, 40, 700]


def test_an_urgent_fetch_overtakes_one_that_is_downloading(party, monkeypatch):
    monkeypatch.setattr(party.youtube, "mbit", 3)
    later = downloading(party.letsdj.fetch("overtaken__", 9))
    urgent = party.letsdj.fetch("overtaking_", 1)
    wait_until(lambda: party.youtube.stats["bytes:overtaking_"])
    stats = party.youtube.stats
    wait_until(lambda: stats["bytes:overtaking_"] > 200_000)
    paused_at = stats["bytes:overtaken__"]
    wait_until(lambda: stats["bytes:overtaking_"] > 600_000)
    assert (later.outcome, stats["bytes:overtaken__"] - paused_at < 250_000) == (None, True)
    party.youtube.mbit = 400
    assert urgent.wait(PATIENCE) == later.wait(PATIENCE) == DONE
    assert "retrying" not in later.phases


def test_a_crawling_leader_lets_the_next_fetch_through_and_searches_never_wait(party):
    crawling = downloading(party.letsdj.fetch("crawling___", 1))
    assert party.letsdj.search("meanwhile").wait(PATIENCE)["results"]
    assert party.letsdj.fetch("passing____", 2).wait(PATIENCE) == DONE
    assert crawling.outcome is None
    party.letsdj.cancel(crawling)


def test_a_fetch_never_waits_behind_previews(party):
    crawling = downloading(party.letsdj.preview("crawling___"))
    assert party.letsdj.fetch("outranks___").wait(PATIENCE) == DONE
    assert crawling.outcome is None
    party.letsdj.cancel(crawling)


def test_a_waiting_job_is_kept_alive(party):
    crawling = downloading(party.letsdj.preview("crawling___"))
    waiting = party.letsdj.preview("inthequeue_")
    wait_until(lambda: len(waiting.reports) >= 2)
    assert ([report.body for report in waiting.reports[:2]], waiting.handouts) == ([{"state": "working"}] * 2, 1)
    party.letsdj.cancel(waiting)
    party.letsdj.cancel(crawling)


def test_a_fetch_is_synced_as_an_addition_before_it_is_done(party):
    with party.letsdj.faults.holding_syncs() as hold:
        job = party.letsdj.fetch("heldsync___")
        hold.wait(PATIENCE)
        wait_until(lambda: "finalizing" in job.phases)
        assert requests.get(party.letsdj.media_url("heldsync___")).ok
        assert job.outcome is None
    assert job.wait(PATIENCE) == DONE
    assert job.reports[-1].track_was_synced
    assert all(sync["final"] is False for sync in party.letsdj.syncs)


def test_a_job_handed_out_again_is_the_same_job(party, monkeypatch):
    monkeypatch.setattr(party.youtube, "mbit", 5)
    job = downloading(party.letsdj.fetch("twice______"))
    party.letsdj.hand_out_again(job)
    assert job.wait(PATIENCE) == DONE
    assert (job.handouts, job.repeats, party.youtube.downloads["twice______", 136]) == (2, 0, 1)


@pytest.mark.variants
@pytest.mark.parametrize("via", ["poll", "report", "404"])
def test_a_cancel_stops_the_work_and_its_ffmpeg(party, monkeypatch, via):
    monkeypatch.setattr(party.youtube, "mbit", 1)
    song = f"cancel{via}".ljust(11, "_")[:11]
    job = downloading(party.letsdj.fetch(song))
    merging = wait_until(lambda: ffmpegs_of(party.roles["fetch"], "pipe:0"))
    party.letsdj.cancel(job, via)
    wait_until(lambda: all(map(has_ended, merging)))
    assert job.outcome is None
    assert requests.get(party.letsdj.media_url(song)).status_code == 404


def test_the_jobs_that_a_failed_test_leaves_cannot_hold_up_the_next(party):
    with suppress(ZeroDivisionError), leaving_no_trace(party):
        left = [downloading(party.letsdj.fetch("crawling___")), party.letsdj.preview("crawling___")]
        raise ZeroDivisionError
    assert [job.status for job in left] == ["cancelled"] * 2
    assert not any((party.data_dir / "scratch").iterdir())


def test_a_cancel_never_removes_a_published_song(party):
    with party.letsdj.faults.holding_syncs() as hold:
        job = party.letsdj.fetch("toolate____")
        hold.wait(PATIENCE)
        party.letsdj.cancel(job)
        wait_until(lambda: job.told_at)
    wait_until(lambda: "toolate____" in party.letsdj.tracks)
    assert requests.get(party.letsdj.media_url("toolate____")).ok


def test_previews_evict_the_least_recently_used_and_are_never_synced(party):
    def stored():
        return {path.name[:11] for path in (party.data_dir / "previews").iterdir()}

    def preview(song):
        assert party.letsdj.preview(song).wait(PATIENCE) == DONE

    library = set((party.data_dir / "library").iterdir())
    preview("heardagain_")
    preview("heardonce__")
    before = wait_until(lambda: party.redis.zscore("roadie:plays:previews", "heardonce__"))
    requests.get(party.letsdj.media_url("heardagain_", preview=True)).raise_for_status()
    wait_until(lambda: party.redis.zscore("roadie:plays:previews", "heardagain_") > before)
    preview("heardlast__")

    assert stored() == {"heardagain_", "heardlast__"}
    assert set((party.data_dir / "library").iterdir()) == library
    assert not any(song.startswith("heard") for song in party.letsdj.tracks)


def test_a_job_id_is_opaque(party):
    job = party.letsdj.offer({"id": "a/b c?d#é%2F", "kind": "search", "term": "opaque"})
    assert job.wait(PATIENCE)["state"] == "done"


def test_more_jobs_than_fit_a_page_are_all_answered(party):
    with party.letsdj.together():
        jobs = [party.letsdj.search("one of many") for _ in range(45)]
    assert all(job.wait(PATIENCE)["results"] for job in jobs)


def test_a_bad_job_fails_with_a_reason_and_disturbs_no_other(party):
    bad = {
        "doesn't know jobs of the kind 'dance'": {"kind": "dance"},
        "kind None": {},
        "no term": {"kind": "search", "term": ["a"]},
        "not the id": {"kind": "preview"},
        "not a number": {"kind": "fetch", "externalId": "abcdefghijk", "position": "first"},
    }
    with party.letsdj.together():
        jobs = {reason: party.letsdj.offer(raw) for reason, raw in bad.items()}
        good = party.letsdj.offer({"kind": "fetch", "externalId": "noposition_", "novelty": 1})
    for reason, job in jobs.items():
        assert reason in job.wait(PATIENCE)["error"]
    assert good.wait(PATIENCE) == DONE
