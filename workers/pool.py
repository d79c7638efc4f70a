"""The Celery pool for one kind of work."""

import gc
import mmap
import os
import signal
import socket
import sys
import time
import warnings
from typing import Any

import structlog
from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection

from roadie.jobs import Kind
from roadie.role import command
from roadie.settings import WorkerSettings
from roadie.tickets import TASK, celery_app
from workers.slot import Slot

log = structlog.get_logger()


class PromptConsumer(Consumer):
    def ensure_connected(self, conn: Connection) -> Connection:
        """Try every second. Celery's own waits grow, and would leave a pool idle long after Redis is back."""
        conn.ensure_connection(interval_start=1, interval_step=0, interval_max=1, callback=maybe_shutdown)
        self.first_connection_attempt = False
        return conn


class Pool:
    def __init__(self, kind: Kind, settings: WorkerSettings, redis_address: str) -> None:
        self._kind = kind
        self._settings = settings
        self._redis_address = redis_address
        # One byte that the children share, and that a signal handler can set without taking a lock.
        self._stopping = mmap.mmap(-1, 1)
        self._told_to_stop = False
        self._slot: Slot | None = None

    def run(self) -> int:
        app = celery_app(self._redis_address)
        app.conf.update(
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            worker_consumer=f"{__name__}:{PromptConsumer.__name__}",
            # A busy pool leaves its tickets for other workers.
            worker_disable_prefetch=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_proc_alive_timeout=30,
        )

        @app.task(name=TASK)
        def ticket() -> None:
            self._redeem_ticket()

        # With a receiver here, Celery leaves our logging alone.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_shutting_down.connect(self._stop)
        signals.worker_process_init.connect(self._open_slot)
        signals.worker_process_shutdown.connect(self._close_slot)
        # Our tickets carry no pickles, which is what Celery's warning about root is for.
        warnings.simplefilter("ignore", SecurityWarning)
        # Each lost connection would bring advice about a setting that is already made above.
        warnings.simplefilter("ignore", CPendingDeprecationWarning)
        worker = app.Worker(
            hostname=f"{self._kind}@{socket.gethostname()}",
            queues=[str(self._kind)],
            concurrency=getattr(self._settings, f"{self._kind}_concurrency"),
            pool="prefork",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        # Celery announces its shutdown there, outside the log's format.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # The collector would otherwise write to every shared page, and give each child a copy of its own.
        gc.freeze()
        worker.start()
        if worker.exitcode:
            self._start_afresh()
        return int(worker.exitcode or 0)

    def _start_afresh(self) -> None:
        """Celery gives up on any error that it doesn't expect, and reconnecting to Redis now and then raises one."""
        time.sleep(1)
        if not self._stopping[0]:
            log.warning("Celery gave up; starting the pool again")
            arguments = command("workers", self._kind)
            os.execv(arguments[0], arguments)

    def _stop(self, *_: object, **__: Any) -> None:
        self._stopping[0] = 1

    def _open_slot(self, **_: Any) -> None:
        self._slot = Slot(self._kind, self._settings, lambda: self._told_to_stop or bool(self._stopping[0]))

    def _close_slot(self, **_: Any) -> None:
        if self._slot:
            self._slot.close()

    def _redeem_ticket(self) -> None:
        """SIGTERM to the whole group would end a child mid-work, so it waits until the work is handed back."""
        assert self._slot
        usual = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_told_to_stop", True))
        try:
            self._slot.work()
        finally:
            signal.signal(signal.SIGTERM, usual)
            # A pool that is stopping too ends its children in good order.
            if self._told_to_stop and not self._stopping[0]:
                signal.raise_signal(signal.SIGTERM)
