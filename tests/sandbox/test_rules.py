"""Each rule fires when it is broken, and only then."""

import pytest

from sandbox.letsdj import Job, Report, rules
from sandbox.letsdj.rules import Excuse, Pace
from tests.support import DONE

SONG = {"externalId": "abc", "title": "Diễm Xưa"}
SYNC = {"baseUrl": "https://media.example", "mediaToken": "media-secret", "final": False, "limits": {}}


def working(phase=None, **fields):
    return {"state": "working"} | ({"phase": phase} if phase else {}) | fields


def broken(bodies=(), at=None, kind="preview", synced=False, excuses=(), outages=(), now=None, **history):
    """The rules broken by a job claimed at 0, whose reports come 2 s apart unless `at` says when."""
    times = at or [2 * index for index in range(1, len(bodies) + 1)]
    reports = [Report(body, when, synced) for body, when in zip(bodies, times, strict=True)]
    job = Job("j1", {"id": "j1", "kind": kind}, reports=reports, **{"handed_out_at": [0]} | history)
    return [each.rule for each in rules.check_job(job, Pace(2, 20), excuses, outages, now or times[-1])]


@pytest.mark.parametrize(
    ("bodies", "expected"),
    [
        ([*map(working, rules.PHASES), DONE], []),
        ([working("verifying"), working("retrying"), working("downloading", percent=0)], []),
        ([working("downloading", percent=90), working("converting", percent=5), working()], []),
        ([working("converting"), working(), working("downloading")], ["phase backwards"]),
        ([working("retrying"), working("verifying"), working("downloading")], ["phase backwards"]),
        ([working("muxing")], ["unknown phase"]),
        ([{"state": "working", "phase": None}], ["unknown phase"]),
        ([working("retrying"), working("starting")], ["starting after retrying"]),
        ([working("downloading", percent=50), working(), working("downloading", percent=49)], ["percent fell"]),
        ([working("downloading", percent=50), working(percent=49)], ["percent fell"]),
        *(([working(percent=percent)], ["percent out of range"]) for percent in (-1, 100.5, "4", None, True)),
        ([DONE, working()], ["report after outcome"]),
        ([DONE, {"state": "failed", "error": "no"}], ["report after outcome"]),
        ([{"state": "failed"}], ["no reason"]),
        ([{"state": "failed", "error": " "}], ["no reason"]),
        ([{"state": "failed", "error": "The video is private."}], []),
    ],
)
def test_what_reports_say(bodies, expected):
    assert broken(bodies) == expected


def test_only_working_reports_must_be_spaced():
    assert broken([working(), working()], at=[1, 2.8]) == ["too frequent"]
    assert broken([working(), working(), DONE], at=[1, 2.95, 3]) == []


def test_a_fetch_is_synced_before_it_is_done():
    assert broken([DONE], kind="fetch") == ["done before sync"]
    assert broken([DONE], kind="fetch", synced=True) == []


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([], []),
        ([SONG] * 50, []),
        ([SONG] * 51, ["too many results"]),
        ([{"title": "No id"}, SONG | {"title": ""}], ["bad result"] * 2),
        (None, ["bad result"]),
    ],
)
def test_search_results(results, expected):
    assert broken([DONE | {"results": results}], kind="search") == expected


def test_silence_counts_from_the_claim_to_the_end():
    assert broken(now=21) == ["silence"]
    assert broken([working(), working()], at=[1, 22]) == ["silence"]
    assert broken([working(), working()], at=[19, 38]) == []
    assert broken(now=99, ended_at=15) == []
    assert broken(now=99, handed_out_at=[]) == []


def test_an_excuse_covers_only_its_own_time():
    assert broken([working()], at=[45], excuses=[Excuse(5, 35)]) == []
    assert broken([working()], at=[55], excuses=[Excuse(5, 35), Excuse(10, 30)]) == ["silence"]
    assert broken(now=999, excuses=[Excuse(5)]) == []


def test_a_handout_that_a_fault_may_have_lost_starts_no_silence():
    assert broken([working()], at=[61], handed_out_at=[0, 60], excuses=[Excuse(-1, 1)]) == []
    assert broken([working()], at=[61], handed_out_at=[0, 60]) == ["silence"]


def test_reports_stop_soon_after_a_cancel():
    assert broken([working()], at=[3], told_at=[1]) == []
    assert broken([working()], at=[5], told_at=[1]) == ["cancel ignored"]
    assert broken([working()], at=[9], told_at=[1, 9], excuses=[Excuse(0, 2)]) == []


def test_a_provider_whose_parts_are_divided_may_need_a_second_telling_and_no_third():
    outages = [Excuse(1.1, 30)]
    assert broken([working()], at=[10], told_at=[1, 10], outages=outages) == []
    assert broken([working()] * 2, at=[10, 20], told_at=[1, 10, 20], outages=outages) == ["cancel ignored"]
    assert broken([working()], at=[25], outages=outages) == ["silence"]


def broken_by_sync(body, previous=None, allow=False):
    found = rules.check_sync(body, previous, "sync-secret", allow_replacement=allow, allow_changes=allow)
    return [each.rule for each in found]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"baseUrl": "http://127.0.0.1:8000", "consoleUrl": "http://localhost/console"}, []),
        ({"baseUrl": "http://[::1]:8000", "consoleUrl": "https://media.example/console"}, []),
        ({"final": True}, ["replacement"]),
        ({"final": 0}, ["replacement"]),
        ({"baseUrl": "http://192.168.1.2"}, ["insecure address"]),
        ({"baseUrl": None}, ["insecure address"]),
        ({"consoleUrl": "http://media.example"}, ["insecure address"]),
        ({"consoleUrl": "https://media.example/?t=media-secret"}, ["secret in link"]),
        ({"consoleUrl": "https://media.example/sync%2Dsecret"}, ["secret in link"]),
        ({"consoleUrl": "https://owner:pass@media.example/"}, ["secret in link"]),
    ],
)
def test_what_syncs_say(change, expected):
    assert broken_by_sync(SYNC | change) == expected


@pytest.mark.parametrize("change", [{"limits": {"guestRequests": False}}, {"baseUrl": "https://other.example"}])
def test_the_announcement_stays_the_same_unless_allowed(change):
    assert broken_by_sync(SYNC | change, previous=SYNC) == ["announcement changed"]
    assert broken_by_sync(SYNC | change | {"final": True}, previous=SYNC, allow=True) == []


def test_max_is_from_1_to_20():
    asked = [None, "1", "20", "0", "21", "-1", "many"]
    assert [each for each in asked if list(rules.check_max(each))] == ["0", "21", "-1", "many"]
