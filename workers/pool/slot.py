"""A slot: one thread of a pool, with its runner. A ticket wakes it, and it works until its queue is empty."""

import math
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

import structlog
from redis import RedisError

from roadie.model.failures import Failure
from roadie.model.jobs import Kind
from roadie.monitoring.workers import CHECK_IN_SECONDS, Worker, shaping_settings
from roadie.services import Services
from roadie.settings.groups import WorkerSettings
from workers.pool.checkup import answer_any_checkup
from workers.pool.leases import carry_out
from workers.runner.handle import Runner
from workers.sources.youtube import questions

log = structlog.get_logger()

_AFTER_OUTAGE_SECONDS = 0.3
# A spare slot that has rested this long gives back its runner's memory. In units of ROADIE_RETRY_SECONDS.
_REST = 10


class Slot:
    def __init__(
        self,
        kind: Kind,
        settings: WorkerSettings,
        services: Services,
        runner: Runner,
        is_stopping: Callable[[], bool],
        *,
        is_spare: bool,
    ) -> None:
        self._kind = kind
        self._settings = settings
        self._is_stopping = is_stopping
        self._is_spare = is_spare
        self._worked_at = math.inf
        self._services = services
        # Built now, so that every thread gets the same one.
        self._reporter = self._services.reporter
        self._id = secrets.token_hex(8)
        self._name = f"{kind}@{socket.gethostname()}"
        self._runner = runner
        self._using_runner = threading.Lock()
        # A slot that takes work at once checks in before it has been asked for its tools.
        self._described = Worker(
            self._name,
            kind,
            "",
            None,
            has_collection=bool(settings.collection),
            version=version("letsdj-roadie"),
            settings=shaping_settings(kind, settings),
        )
        self._lease: str | None = None
        self._is_described = False
        threading.Thread(target=self._keep_checking_in, daemon=True).start()

    def work(self) -> None:
        with self._using_runner, suppress(RedisError):  # The sweep sends another ticket.
            while not self._is_stopping() and (lease := self._services.board.take(self._kind, self._name, self._id)):
                self._lease = lease.token
                with structlog.contextvars.bound_contextvars(job=",".join(lease.job_ids), subject=lease.subject):
                    self._refresh_runner()
                    carry_out(lease, self._services, self._settings, self._runner, self._is_stopping)
                self._worked_at = time.monotonic()
            if not self._is_stopping():
                self._refresh_runner()

    def close(self) -> None:
        self._runner.close()
        self._services.counters.flush()
        with suppress(RedisError):
            self._services.workers.check_out(self._id)

    def _refresh_runner(self) -> None:
        if self._runner.refresh():
            self._is_described = False

    def _keep_checking_in(self) -> None:
        while not self._is_stopping():
            if self._using_runner.acquire(blocking=False):
                try:
                    self._tend_runner()
                finally:
                    self._using_runner.release()
            try:
                self._services.workers.check_in(self._id, replace(self._described, lease=self._lease))
                # Whoever outlives Redis's data tells the board so with any call, in case the poller didn't.
                self._services.board.follow([])
                self._reporter.catch_up()
                answer_any_checkup(self._services, self._settings, self._kind, self._name)
                if self._kind is Kind.SEARCH:
                    self._services.collection.names()  # So that no guest waits for them to load.
            except RedisError:
                time.sleep(_AFTER_OUTAGE_SECONDS)  # Until it checks in again, it looks dead.
            else:
                time.sleep(CHECK_IN_SECONDS)

    def _tend_runner(self) -> None:
        try:
            self._refresh_runner()
            if not self._is_described:
                ytdlp_version, js_runtime = self._runner.call(questions.describe_tools)
                self._described = replace(self._described, ytdlp_version=ytdlp_version, js_runtime=js_runtime)
                self._is_described = True
            if self._is_spare and time.monotonic() - self._worked_at > _REST * self._services.timings.retry_seconds:
                self._runner.shrink()
                self._worked_at = math.inf
        except (Failure, OSError) as error:
            log.error("the runner can't start", reason=str(error))
