"""The pool for one kind of work: a Celery worker that takes the tickets, and a thread for each slot.

A slot only watches its runner, so it needs no process of its own. Nothing here forks, which macOS would not survive.
"""

import os
import queue
import socket
import sys
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

import structlog
from celery import Celery, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection
from kombu.asynchronous import set_event_loop
from redis import RedisError

from roadie.board.tickets import TASK, celery_app
from roadie.model.jobs import Kind
from roadie.monitoring.workers import CHECK_IN_SECONDS
from roadie.services import Services
from roadie.settings.groups import WorkerSettings
from workers.pool.slot import Slot
from workers.runner.handle import Runner
from workers.sources.files.disks import look_at_disks

log = structlog.get_logger()


class PromptConsumer(Consumer):
    def ensure_connected(self, conn: Connection) -> Connection:
        """Try every second. Celery's own waits grow, and would leave a pool idle long after Redis is back."""
        conn.ensure_connection(interval_start=1, interval_step=0, interval_max=1, callback=maybe_shutdown)
        self.first_connection_attempt = False
        return conn


class Pool:
    def __init__(self, kind: Kind, settings: WorkerSettings, services: Services, runners: list[Runner]) -> None:
        self._kind = kind
        self._services = services
        self._folders = settings.collection
        self._is_stopping = False
        self._slots = [
            Slot(kind, settings, services, runner, lambda: self._is_stopping, is_spare=place > 0)
            for place, runner in enumerate(runners)
        ]
        self._tickets = [threading.Semaphore(0) for _ in runners]
        # The first slot works whenever it is free, as its runner keeps its connections and caches.
        self._free_places: queue.PriorityQueue[int] = queue.PriorityQueue()

    def run(self) -> None:
        threads = [threading.Thread(target=self._serve, args=it, daemon=True) for it in enumerate(self._slots)]
        for thread in threads:
            thread.start()
        if self._kind is Kind.FETCH and self._folders:
            threading.Thread(target=self._watch_disks, daemon=True).start()
        _quieten_celery()
        signals.worker_shutting_down.connect(self._stop)
        while self._take_tickets() and not self._is_stopping:
            # It does on any error that it doesn't expect, and reconnecting to Redis now and then raises one.
            log.warning("Celery gave up; starting it again")
            time.sleep(1)
        self._stop()
        for tickets in self._tickets:
            tickets.release()
        for thread in threads:
            thread.join()

    def _stop(self, *_: object, **__: Any) -> None:
        self._is_stopping = True

    def _watch_disks(self) -> None:
        while True:
            with suppress(RedisError):
                look_at_disks(self._services.collection, self._folders)
            time.sleep(CHECK_IN_SECONDS)

    def _serve(self, place: int, slot: Slot) -> None:
        while not self._is_stopping:
            self._free_places.put(place)
            self._tickets[place].acquire()
            try:
                slot.work()
            except Exception:
                log.exception("unexpected error")
        slot.close()
        self._free_places.put(place)

    def _redeem_ticket(self) -> None:
        """Returns only once a slot is free for the next, so that a busy pool leaves its tickets to other workers."""
        if not self._is_stopping:
            self._tickets[self._free_places.get()].release()
            self._free_places.put(self._free_places.get())

    def _take_tickets(self) -> int:
        """Celery's exit code."""
        set_event_loop(None)
        worker = self._celery().Worker(
            hostname=f"{self._kind}@{socket.gethostname()}",
            queues=[str(self._kind)],
            pool="solo",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
        return int(worker.exitcode or 0)

    def _celery(self) -> Celery:
        app = celery_app(self._services.machine.redis_address)
        app.conf.update(
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            worker_consumer=f"{__name__}:{PromptConsumer.__name__}",
            # Tickets come one at a time anyway. With a limit, Celery would idle for a second after each.
            worker_prefetch_multiplier=0,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )

        @app.task(name=TASK, shared=False)
        def ticket() -> None:
            self._redeem_ticket()

        return app


def _quieten_celery() -> None:
    # With a receiver here, Celery leaves our logging alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Our tickets carry no pickles, which is what Celery's warning about root is for.
    warnings.simplefilter("ignore", SecurityWarning)
    # Each lost connection would bring advice about a setting that is already made. Its setup turns that back on.
    signals.celeryd_after_setup.connect(
        lambda **_: warnings.simplefilter("ignore", CPendingDeprecationWarning), weak=False
    )
    # Celery announces its shutdown there, outside the log's format.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
