import json
import time
from dataclasses import replace

import pytest

from roadie.host.tunnel import TUNNEL, TunnelState
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job
from roadie.model.purposes import Pool
from roadie.model.tracks import Track
from roadie.monitoring import workers
from roadie.monitoring.checks import Topic, judge_playback
from roadie.monitoring.playback import PLAYBACK, Certificate, Playback
from roadie.monitoring.troubles import Finding
from roadie.monitoring.workers import Worker, shaping_settings
from roadie.settings.groups import WorkerSettings
from tests.songs import unmounted
from tests.support import take

DAY = 86400


def worker(host, pool=Pool.FETCH, version="1.0", **settings):
    shaping = shaping_settings(pool, WorkerSettings(**settings))
    return Worker(pool, host, host, 1, version, "2026.12.12", "deno", settings=shaping)


@pytest.mark.parametrize(("left", "lifetime", "warns"), [(29, 90, False), (8, 90, True), (2, 6, False)])
def test_a_certificate_is_ending_only_when_its_renewal_is_overdue(left, lifetime, warns):
    certificate = Certificate(left_seconds=left * DAY, lifetime_seconds=lifetime * DAY)
    found = judge_playback(Playback(Finding("ok", "It serves."), certificate))
    assert [f"ends in {left} days" in it.text for it in found[Topic.CERTIFICATE]] == [True] * warns
    assert found[Topic.PLAYBACK][0].text.startswith("Guests can play.")


@pytest.fixture
def ready(services, monkeypatch):
    """Everything has just said that it works."""
    monkeypatch.setattr(workers, "_GONE_AFTER_SECONDS", DAY)
    for pool in Pool:
        services.workers.check_in(worker("a", pool))
    services.board.sweep(polled=True)
    certificate = Certificate(left_seconds=DAY, lifetime_seconds=DAY)
    PLAYBACK.write(services.redis, Playback(Finding("ok", "Songs play at https://a.example."), certificate))
    return services


@pytest.mark.parametrize(
    ("missing", "verdict", "answer"),
    [
        ("fetch", "fail", "Guests can't queue new songs. No fetch worker is running."),
        ("search", "fail", "Guests can't search. No search worker is running."),
        ("preview", "ok", "Guests can search, queue and play. Songs play at https://a.example."),
    ],
)
def test_the_first_line_says_what_a_missing_worker_stops(cluster, ready, roadie, missing, verdict, answer):
    ready.workers.check_out(worker("a", Pool(missing)))
    text = roadie(cluster, "status").stdout
    assert text.splitlines()[0] == answer
    assert text.count(f"No {missing} worker") == 1
    assert text.count(f"Start `roadie worker {missing}`") == 1
    status = json.loads(roadie(cluster, "status", "--json").stdout)
    assert status["party"]["verdict"] == verdict
    assert status["playback"]["verdict"] == "ok"
    assert f"No {missing} worker is running." in [it["text"] for it in status["troubles"]]


def test_the_first_line_knows_what_the_disk_and_the_tunnel_stop(cluster, ready, roadie):
    full = roadie(cluster, "status", ROADIE_MIN_FREE_MB=str(10**9)).stdout
    assert full.startswith("Guests can't queue new songs. The provider's disk is full.")
    with unmounted(cluster):
        away = ready.checks.summary()[0]
    assert away.text == "Guests can't queue new songs or play. The provider's disk is not mounted."
    TUNNEL.write(ready.redis, TunnelState(trouble="The tunnel has dropped."))
    assert ready.checks.summary()[0].text == "Guests can't play. The tunnel has dropped."


def test_a_low_disk_leaves_the_first_line_green(ready, monkeypatch):
    monkeypatch.setattr("roadie.monitoring.checks._LOW_DISK_BYTES", 10**18)
    answer, (trouble,) = ready.checks.summary()
    assert "could fill the disk" in trouble.text
    assert answer.verdict == "ok"


def test_a_recent_refusal_puts_the_first_line_in_doubt(ready):
    ready.board.add([Job(purposes.FETCH, "refused____", timeout_seconds=60)])
    ready.board.finish(take(ready.board, host="a"), Failure(Cause.SYNC_REFUSED))
    answer = ready.checks.summary()[0]
    assert answer.verdict == "warn"
    assert answer.text.startswith("Guests may not be able to queue new songs.")


def test_a_pause_at_youtube_puts_the_first_line_in_doubt(ready):
    ready.youtube_pace.pause(DAY)
    answer = ready.checks.summary()[0]
    assert answer.verdict == "warn"
    assert answer.text.startswith("Guests may not be able to search or queue new songs.")


def test_workers_that_would_make_different_songs_are_named(services):
    alike = [worker("a"), worker("b", fetch_concurrency=9), worker("c", Pool.SEARCH, max_height=144)]
    for each in (*alike, replace(worker("starting"), ytdlp_version="")):
        services.workers.check_in(each)
    assert services.checks.troubles(Topic.DIFFERENCES) == []
    services.workers.check_in(worker("odd", version="0.9", max_height=1080))
    height, version = (it.text for it in services.checks.troubles(Topic.DIFFERENCES))
    assert "ROADIE_MAX_HEIGHT: 1080 on fetch@odd; 720 on fetch@a, fetch@b" in height
    assert "Roadie's version: 0.9 on fetch@odd" in version


def test_workers_are_not_missed_before_they_could_reach_a_restarted_redis(cluster, services, monkeypatch):
    with monkeypatch.context() as before_the_outage:
        before_the_outage.setattr(workers, "redis_time", lambda _: time.time() - 60)
        services.workers.check_in(worker("a"))
    monkeypatch.setattr(workers, "CHECK_IN_SECONDS", 60)
    assert services.workers.alive()
    monkeypatch.setattr(workers, "CHECK_IN_SECONDS", -1)
    assert not services.workers.alive()


def test_status_names_songs_and_knows_whose_worker_is_gone(cluster, services, roadie, monkeypatch):
    services.titles.note([Track("corrected__", "Wrnog"), Track("file.abc", "From a Disc", "Mai Lan")])
    services.index.put([Track("corrected__", "Right")])
    subjects = ["corrected__", "key.up2-corrected__", "key.down1-file-abc", "file.abc", "file.unknown"]
    services.board.add([Job(purposes.FETCH, it, at, timeout_seconds=60) for at, it in enumerate(subjects)])
    refused, *_ = [take(services.board, host=it) for it in ("a", "a", "gone", "gone", "gone")]
    services.board.finish(refused, Failure(Cause.SYNC_REFUSED))
    services.workers.check_in(worker("a"))
    abandoned = services.workers.abandoned(overview := services.board.overview())
    assert abandoned == []

    later = replace(overview, works=tuple(replace(work, seconds=11) for work in overview.works))
    monkeypatch.setattr(type(services.board), "overview", lambda _: later)
    running = json.loads(roadie(cluster, "status", "--json").stdout)["running"]
    assert {it["name"]: it["is_abandoned"] for it in running} == {
        "Right [Key +2]": False,
        "Mai Lan - From a Disc [Key -1]": True,
        "Mai Lan - From a Disc": True,
        None: True,
    }
    text = roadie(cluster, "status").stdout
    assert text.startswith("Guests can't search or queue new songs. No poller is running")
    assert text.count("its worker is gone") == 3
    assert all(words in text for words in ("fetch Right: ", "file.unknown", "lets.dj has lately refused"))


def test_a_worker_that_returns_just_as_it_is_missed_is_not_forgotten(services, monkeypatch):
    with monkeypatch.context() as before_the_outage:
        before_the_outage.setattr(workers, "redis_time", lambda _: time.time() - 60)
        services.workers.check_in(worker("a"))
    # It is asked between the reading and the forgetting.
    monkeypatch.setattr(workers, "has_just_started", lambda _: services.workers.check_in(worker("a")))
    assert not services.workers.alive()
    assert services.workers.alive()
