"""The stand-in lets.dj, as a provider sees it over HTTP."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from sandbox.letsdj import LetsDj, Limits, Refused
from tests.sandbox.provider import Provider


@pytest.fixture
def provider(letsdj):
    with Provider(letsdj) as provider:
        provider.sync()
        yield provider


def broken(letsdj):
    return [each.rule for each in letsdj.violations]


def test_a_fetch_from_claim_to_outcome(letsdj, provider):
    job = letsdj.fetch("abc", position=3)
    handed = {"id": job.id, "kind": "fetch", "externalId": "abc", "position": 3}
    assert provider.poll().json() == {"jobs": [handed], "cancelled": []}
    assert provider.report(job, phase="downloading").json() == {"ok": True, "cancelled": False}
    with pytest.raises(TimeoutError, match=r"abc.*claimed.*downloading"):
        job.wait(0)
    provider.sync("abc")
    provider.report(job, "done")
    provider.report(job, "done")
    assert job.wait(0) == {"state": "done"}
    assert (job.phases, job.handouts, len(job.reports), letsdj.repeats) == (["downloading"], 1, 2, 1)
    assert job.claimed_at < job.ended_at
    assert letsdj.media_url("abc", preview=True) == "https://media.example/media/abc?t=a%26b&preview=1"
    assert letsdj.violations == []


def test_a_sync_after_done_is_too_late(letsdj, provider):
    job = letsdj.fetch("abc")
    provider.claim()
    provider.report(job, "done")
    provider.sync("abc")
    assert broken(letsdj) == ["done before sync"]


def test_jobs_come_in_order_and_at_most_max(letsdj, provider):
    odd, preview = letsdj.offer({"kind": "dance"}), letsdj.preview("p")
    first, second = letsdj.search("b"), letsdj.search("a")
    late, soon = letsdj.fetch("x", 12), letsdj.fetch("y", 2)
    assert provider.claim() == [soon.id, late.id, first.id, second.id]
    assert (provider.claim(max=1), provider.claim(), provider.claim()) == ([preview.id], [odd.id], [])
    for _ in range(25):
        letsdj.search("more")
    assert len(provider.claim(max=99)) == 20
    assert broken(letsdj) == ["max out of range"]


def test_a_burst_lands_in_one_poll(letsdj, provider):
    with ThreadPoolExecutor() as pool:
        with letsdj.together():
            late = letsdj.fetch("x", 2)
            claimed = pool.submit(provider.claim)
            with pytest.raises(TimeoutError):
                claimed.result(0.2)
            soon = letsdj.fetch("y", 1)
        assert claimed.result() == [soon.id, late.id]


def test_jobs_wait_for_the_capability(letsdj):
    provider, search, preview = Provider(letsdj), letsdj.search("a"), letsdj.preview("p")
    assert provider.claim() == []
    provider.sync(capabilities={"canPreview": True})
    assert provider.claim() == []
    provider.sync(capabilities={"canSearchRemotely": True})
    assert provider.claim() == [search.id]
    provider.sync()
    assert provider.claim() == [preview.id]


def test_a_quiet_job_is_handed_out_again():
    with LetsDj(quiet_seconds=0.3, silence_seconds=0.1) as letsdj, Provider(letsdj) as provider:
        provider.sync()
        job = letsdj.search("a")
        provider.claim()
        while not provider.claim():
            time.sleep(0.02)
        assert job.handed_out_at[1] - job.claimed_at >= 0.3
        assert "silence" in broken(letsdj)


def test_a_job_is_handed_out_again_on_request(letsdj, provider):
    job = letsdj.search("a")
    provider.claim()
    letsdj.hand_out_again(job)
    assert (provider.claim(), provider.claim(), job.handouts) == ([job.id], [], 2)


def test_bad_requests(letsdj, provider):
    job = letsdj.search("a")
    assert provider.report(job).status_code == 404
    provider.claim()
    assert provider.report(job, "paused").status_code == 400
    assert provider.post(f"{provider.url}/jobs/{job.id}", data="{").status_code == 400
    assert provider.sync(tracks=[{"title": "No id"}]).status_code == 400
    provider.headers["Authorization"] = "Bearer wrong"
    assert {provider.poll().status_code, provider.report(job).status_code, provider.sync().status_code} == {401}
    assert (job.reports, broken(letsdj)) == ([], ["bad state", "bad state", "bad sync"])


@pytest.mark.parametrize(
    ("via", "in_poll", "status", "in_report"),
    [("any", True, 200, True), ("poll", True, 200, False), ("report", False, 200, True), ("404", False, 404, None)],
)
def test_a_cancel_is_told(letsdj, provider, via, in_poll, status, in_report):
    job = letsdj.fetch("abc")
    provider.claim()
    letsdj.cancel(job, via)
    assert [provider.poll().json()["cancelled"] for _ in range(2)] == [[job.id] * in_poll, []]
    answer = provider.report(job)
    assert (answer.status_code, answer.json().get("cancelled")) == (status, in_report)
    assert job.told_at


def test_a_job_cancelled_before_its_claim_is_never_seen(letsdj, provider):
    letsdj.cancel(letsdj.fetch("abc"))
    assert provider.poll().json() == {"jobs": [], "cancelled": []}


def test_a_final_sync_replaces_the_library(letsdj, provider):
    provider.sync("a")
    provider.sync("b")
    assert set(letsdj.tracks) == {"a", "b"}
    provider.sync("c", final=None)
    assert (set(letsdj.tracks), broken(letsdj)) == ({"c"}, ["replacement"])


def test_limits_that_make_no_sense_count_as_not_sent():
    odd = {"pendingFetchesPerRoom": 2.9, "pendingFetchesPerPerson": "3", "fetchTimeoutSeconds": -1, "guestRequests": 0}
    assert Limits.read(odd) == Limits(2, None, None, True, 600, 120)


def test_refusals_name_the_limit(letsdj, provider):
    counts = {"pendingFetchesPerRoom": 2, "pendingFetchesPerPerson": 1, "pendingPreviewsPerRoom": 1}
    provider.sync(limits=counts | {"guestRequests": False})
    first = letsdj.fetch("a", room="den", person="one")
    letsdj.preview("a", room="den")
    with pytest.raises(Refused, check=lambda refusal: refusal.limit == "pendingFetchesPerPerson"):
        letsdj.fetch("b", room="den", person="one")
    letsdj.fetch("b", room="den", person="two")
    with pytest.raises(Refused, check=lambda refusal: refusal.limit == "pendingFetchesPerRoom"):
        letsdj.fetch("c", room="den")
    with pytest.raises(Refused, check=lambda refusal: refusal.limit == "pendingPreviewsPerRoom"):
        letsdj.preview("b", room="den")
    with pytest.raises(Refused, check=lambda refusal: refusal.limit == "guestRequests"):
        letsdj.search("a", guest=True)
    letsdj.cancel(first)
    assert letsdj.fetch("c", room="den", person="one").status == "waiting"


def test_an_overdue_job_is_given_up_on(letsdj, provider):
    provider.sync(limits={"previewTimeoutSeconds": 2})
    preview, fetch = letsdj.preview("a"), letsdj.fetch("a")
    provider.claim()
    with pytest.raises(TimeoutError, match="timed out"):
        preview.wait(30)
    assert (provider.poll().json()["cancelled"], fetch.status) == ([preview.id], "claimed")


@pytest.mark.parametrize(("fault", "arguments", "status"), [("failing", [502], 502), ("html", [], 200)])
def test_a_request_that_a_fault_answers_has_no_effect(letsdj, provider, fault, arguments, status):
    job = letsdj.search("a")
    with getattr(letsdj.faults, fault)(*arguments):
        assert provider.poll().status_code == provider.sync("a").status_code == status
    assert (letsdj.tracks, provider.claim()) == ({}, [job.id])


def test_retry_after_binds_the_connection_that_was_told(letsdj, provider):
    with letsdj.faults.rate_limited(30):
        answer = provider.poll()
    assert (answer.status_code, answer.headers["Retry-After"]) == (429, "30")
    Provider(letsdj).poll()
    assert broken(letsdj) == []
    provider.poll()
    assert broken(letsdj) == ["Retry-After ignored"]


def test_down_cuts_connections_and_comes_back_on_the_same_port(letsdj, provider):
    job = letsdj.search("a")
    with letsdj.faults.down():
        for _ in range(2):
            with pytest.raises(requests.ConnectionError):
                provider.poll()
    assert provider.claim() == [job.id]


def test_a_slow_answer_can_be_lost(letsdj, provider):
    job = letsdj.preview("a")
    provider.claim()
    with letsdj.faults.slow(5):
        with pytest.raises(requests.Timeout):
            provider.post(f"{provider.url}/jobs/{job.id}", json={"state": "done"}, timeout=0.5)
        assert job.wait(30) == {"state": "done"}


def test_syncs_can_be_refused_or_held(letsdj, provider):
    with letsdj.faults.refusing_syncs(422, "no thanks"):
        answer = provider.sync("a")
        assert (answer.status_code, answer.text, provider.poll().status_code) == (422, "no thanks", 200)
    with ThreadPoolExecutor() as pool, letsdj.faults.holding_syncs() as hold:
        held = pool.submit(provider.sync, "b")
        hold.wait(30)
        assert letsdj.tracks == {}
        hold.release()
        assert (held.result().status_code, list(letsdj.tracks)) == (200, ["b"])
