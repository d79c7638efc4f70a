import errno

import pytest
from structlog.testing import capture_logs

from roadie.host.supervisor import FORKS
from roadie.model import purposes
from roadie.model.jobs import Job, Phase
from roadie.model.purposes import Pool
from sandbox.cluster import wait_until
from sandbox.victims import runners_of
from tests.support import PATIENCE, slot_here
from workers.pool.slots import PIPELINES


def test_a_worker_checks_in_while_its_runner_cannot_be_started(make_cluster, services_of, monkeypatch):
    def out_of_memory(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    cluster = make_cluster()
    services = services_of(cluster)
    monkeypatch.setattr("workers.runner.handle.Runner.refresh", out_of_memory)
    with slot_here(services, Pool.SEARCH) as slots:
        slots.start()
        assert wait_until(cluster.slots, "the worker to check in") == 1


@pytest.mark.skipif(not FORKS, reason="runners are forked only on Linux")
def test_the_first_slot_keeps_its_runner_and_a_spare_has_one_only_for_its_work(make_cluster, letsdj, youtube):
    cluster = make_cluster(ROADIE_SEARCH_CONCURRENCY="2").run_roles("search")

    def runners():
        return {it.pid for it in runners_of(cluster.roles["search"])}

    at_rest = runners()
    assert len(at_rest) == 1
    youtube.latency = 1
    with letsdj.together():
        jobs = [letsdj.search("first"), letsdj.search("second")]
    wait_until(lambda: len(runners()) == 2, "the spare's runner")
    assert [job.wait(PATIENCE)["state"] for job in jobs] == ["done"] * 2
    wait_until(lambda: runners() == at_rest, "the spare's runner to end")


def test_an_attempt_that_fails_just_after_losing_its_lease_is_logged(make_cluster, services_of, monkeypatch):
    cluster = make_cluster()
    services = services_of(cluster)

    def lose_everything(attempt):
        attempt.enter(Phase.DOWNLOADING)
        cluster.redis.flushall()
        raise FileNotFoundError("its scratch folder was swept")

    monkeypatch.setitem(PIPELINES, "search", lose_everything)
    services.board.add([Job(purposes.SEARCH, "any", id="j1")])
    with slot_here(services, Pool.SEARCH) as slots, capture_logs() as logs:
        assert slots.work(slots.take(Pool.SEARCH)) is None
    assert [it["phase"] for it in logs if it["event"] == "work stopped"] == [Phase.DOWNLOADING]
