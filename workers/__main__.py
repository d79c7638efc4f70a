"""One worker of `roadie worker`."""

import fcntl
import os
import socket
import sys
from contextlib import suppress
from itertools import count

from roadie.host.role import running_as
from roadie.model.purposes import Pool
from roadie.services import Services
from roadie.settings.groups import MachineSettings, WorkerSettings, load
from workers.celery import app
from workers.pool.slots import Slots


def node_name(pool: Pool) -> str:
    """Such as "fetch@host", and "fetch2@host" for the next one here, since Celery's tools need them to differ."""
    host, state_dir = socket.gethostname(), load(MachineSettings).state_dir
    with suppress(OSError):
        state_dir.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            name = f"{pool}{number if number > 1 else ''}@{host}"
            with suppress(BlockingIOError):
                fcntl.lockf(os.open(state_dir / f"{name}.lock", os.O_RDWR | os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
                return name
    return f"{pool}@{host}"


def main(pool: Pool, runner_parent: str | None = None) -> None:
    settings, parent = load(WorkerSettings), socket.socket(fileno=int(runner_parent)) if runner_parent else None
    # Celery announces its shutdown there, outside the log's format.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    # They check the settings, so a worker that can't start has made no lock for its name.
    app.conf.slots = Slots([pool], getattr(settings, f"{pool}_concurrency"), settings, Services(), parent)
    worker = app.Worker(hostname=node_name(pool), queues=[pool], quiet=True, without_gossip=True, without_mingle=True)
    worker.start()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    with running_as(sys.argv[1]):
        main(Pool(sys.argv[1]), *sys.argv[2:])
