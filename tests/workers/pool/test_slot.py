import errno
import threading
from contextlib import closing

from roadie.model.jobs import Kind
from roadie.settings.groups import WorkerSettings, load
from sandbox.cluster import wait_until
from workers.pool.slot import Slot
from workers.runner.handle import Runner


def test_a_slot_checks_in_while_its_runner_cannot_be_started(make_cluster, services_of, monkeypatch):
    def out_of_memory(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    cluster, stopping = make_cluster(), threading.Event()
    services = services_of(cluster)
    monkeypatch.setattr("workers.runner.handle.Runner.refresh", out_of_memory)
    with closing(
        Slot(Kind.SEARCH, load(WorkerSettings), services, Runner("", 3, services.machine.state_dir), stopping.is_set)
    ):
        try:
            assert wait_until(cluster.slots, "the slot to check in") == 1
        finally:
            stopping.set()
