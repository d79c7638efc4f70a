import errno
import threading
from contextlib import closing

import pytest
from structlog.testing import capture_logs
from workers.pool.leases import PIPELINES
from workers.pool.slot import Slot

from roadie.host.supervisor import FORKS
from roadie.model.jobs import Job, Phase
from roadie.model.purposes import Kind
from roadie.settings.groups import WorkerSettings, load
from sandbox.cluster import wait_until
from sandbox.victims import runners_of
from tests.support import PATIENCE
from workers.runner.handle import Runner


def test_a_slot_checks_in_while_its_runner_cannot_be_started(make_cluster, services_of, monkeypatch):
    def out_of_memory(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    cluster, stopping = make_cluster(), threading.Event()
    services = services_of(cluster)
    monkeypatch.setattr("workers.runner.handle.Runner.refresh", out_of_memory)
    runner = Runner("", 3, services.machine.state_dir)
    with closing(Slot(Kind.SEARCH, load(WorkerSettings), services, runner, stopping.is_set, is_spare=False)):
        try:
            assert wait_until(cluster.slots, "the slot to check in") == 1
        finally:
            stopping.set()


@pytest.mark.skipif(not FORKS, reason="runners are forked only on Linux")
def test_the_first_slot_keeps_its_runner_and_a_rested_spare_gets_a_new_one(make_cluster, letsdj, youtube):
    cluster = make_cluster(ROADIE_SEARCH_CONCURRENCY="2").run_roles("search")

    def runners():
        return {it.pid for it in runners_of(cluster.roles["search"])}

    before = wait_until(lambda: len(found := runners()) == 2 and found)
    youtube.latency = 1
    with letsdj.together():
        jobs = [letsdj.search("first"), letsdj.search("second")]
    assert [job.wait(PATIENCE)["state"] for job in jobs] == ["done"] * 2
    after = wait_until(lambda: len(found := runners()) == 2 and found != before and found, "a new runner")
    assert len(after & before) == 1


def test_an_attempt_that_fails_just_after_losing_its_lease_is_logged(make_cluster, services_of, monkeypatch):
    cluster, stopping = make_cluster(), threading.Event()
    services = services_of(cluster)

    def lose_everything(attempt):
        attempt.enter(Phase.DOWNLOADING)
        cluster.redis.flushall()
        raise FileNotFoundError("its scratch folder was swept")

    monkeypatch.setitem(PIPELINES, Kind.SEARCH, lose_everything)
    services.board.add([Job("j1", Kind.SEARCH, "any")])
    runner = Runner("", 3, services.machine.state_dir)
    with closing(Slot(Kind.SEARCH, load(WorkerSettings), services, runner, stopping.is_set, is_spare=False)) as slot:
        with capture_logs() as logs:
            slot.work()
        stopping.set()
    assert [it["phase"] for it in logs if it["event"] == "work stopped"] == [Phase.DOWNLOADING]
