"""lets.dj down, slow, rate-limiting, failing or refusing."""

import time
from contextlib import ExitStack, contextmanager

import pytest

from roadie.letsdj.client import Unavailable
from sandbox.cluster import wait_until
from tests.faults.rig import song
from tests.support import DONE, PATIENCE


@contextmanager
def with_another_token(letsdj):
    token, letsdj.token = letsdj.token, "another-token"
    with letsdj.faults.excused():
        yield
    letsdj.token = token


def test_no_sync_or_outcome_is_lost_while_letsdj_is_unwell(make_rig, letsdj):
    rig = make_rig(ROADIE_FETCH_CONCURRENCY="2")
    rig.cluster.run_roles("fetch")
    faults = {
        "down": letsdj.faults.down(),
        "limited": letsdj.faults.rate_limited(retry_after=1),
        "failing": letsdj.faults.failing(502),
        "html": letsdj.faults.html(),
        "redirect": letsdj.faults.failing(302),
    }
    for stored, (name, fault) in enumerate(faults.items(), start=1):
        with ExitStack() as unwell:
            with rig.held_in("verifying"):
                syncing = rig.fetch_until("verifying", name)
                failing = letsdj.fetch("cutshort___")
                rig.wait_for_work(failing, "running")
                unwell.enter_context(fault)
            wait_until(lambda count=stored: len(rig.stored()) == count, "the song to be published")
            wait_until(lambda: rig.board.overview().unsent_outcomes, "the failure to be stored")
            wait_until(lambda job=failing: int(rig.cluster.redis.hget(f"roadie:jobs:job:{job.id}", "sends") or 0) > 1)
            assert (syncing.outcome, failing.outcome) == (None, None)
        assert syncing.wait(PATIENCE) == DONE
        assert "damaged" in failing.wait(PATIENCE)["error"]
        assert rig.downloads(syncing) == 1
    rig.assert_sound()


def test_a_slow_or_refusing_letsdj(make_rig, letsdj):
    rig = make_rig()
    with letsdj.faults.down():
        rig.cluster.role("poller")
        rig.wait_for_log("backing off")
    rig.cluster.role("worker", "fetch")
    with letsdj.faults.slow(1):
        assert letsdj.fetch(song("slow")).wait(PATIENCE) == DONE

    with letsdj.faults.refusing_syncs(422, f"no such field, {letsdj.token}"):
        refused = letsdj.fetch(song("refused"))
        assert "refused to add it (status 422)" in refused.wait(PATIENCE)["error"]
    assert "no such field" in rig.cluster.log
    assert letsdj.fetch(song("refused")).wait(PATIENCE) == DONE
    assert rig.downloads(refused) == 1

    with ExitStack() as unwell:
        with rig.held_in("verifying"):
            job = rig.fetch_until("verifying", "token")
            unwell.enter_context(with_another_token(letsdj))
        wait_until(lambda: rig.board.overview().unsent_outcomes, "the outcome to be stored")
        rig.wait_for_log("Check ROADIE_SYNC_TOKEN")
    assert "status 401" in job.wait(PATIENCE)["error"]
    wait_until(lambda: song("token") in letsdj.tracks, "the song to be synced after all")
    assert letsdj.token not in rig.cluster.log
    rig.assert_sound()


def test_a_report_that_went_stale_on_its_way_out_never_arrives(make_cluster, services_of, letsdj):
    client = services_of(make_cluster()).letsdj
    job = letsdj.search("any")
    job.handed_out_at.append(time.monotonic())
    with pytest.raises(Unavailable, match="too old"):
        client.report(job.id, {"state": "working", "phase": "starting"}, send_by=time.monotonic())
    assert client.report(job.id, {"state": "working"}, send_by=time.monotonic() + PATIENCE)
    assert [report.body for report in job.reports] == [{"state": "working"}]
    assert letsdj.violations == []
