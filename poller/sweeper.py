"""Sweeps the board, and reports for the jobs that no worker speaks for."""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import structlog
from redis import RedisError

from poller.intake import Intake
from roadie.letsdj import CONNECTIONS
from roadie.services import Services

log = structlog.get_logger()

# In keepalive periods. A worker speaks sooner without Redis, in case it took the job just before the outage.
_SILENCE_WITHOUT_REDIS = 1.4


class Sweeper:
    def __init__(self, services: Services, intake: Intake, max_transfers: int) -> None:
        self._services = services
        self._intake = intake
        self._max_transfers = max_transfers
        self._name = secrets.token_hex(8)
        self._senders = ThreadPoolExecutor(CONNECTIONS, "report")
        self._sending: dict[str, Future[None]] = {}
        self._heard_at: dict[str, float] = {}
        self._noted_poll: float | None = None
        self._failed_sweeps = 0
        self.swept_at: float | None = None
        self.leads = False

    def step(self) -> None:
        polled_at = self._intake.polled_at
        try:
            sweep = self._services.board.sweep(
                self._name, max_transfers=self._max_transfers, polled=polled_at != self._noted_poll
            )
        except RedisError:
            self.leads = False
            self._failed_sweeps += 1
            # One failure may only mean that this process was frozen.
            if self._failed_sweeps > 1:
                self._keep_alive_without_board()
            raise
        now = self.swept_at = time.monotonic()
        self._noted_poll, self._failed_sweeps, self.leads = polled_at, 0, sweep.leads
        self._heard_at = {job_id: now - silent for job_id, silent in sweep.waiting.items() if sweep.leads}
        for job_id in sweep.due:
            self._send(job_id, self._report)
        self._services.tickets.replace_lost(sweep.takeable)

    def close(self) -> None:
        self._senders.shutdown(cancel_futures=True)

    def _keep_alive_without_board(self) -> None:
        self._heard_at = self._intake.unstored() | self._heard_at
        longest = self._services.timings.keepalive_seconds * _SILENCE_WITHOUT_REDIS
        for job_id, heard_at in list(self._heard_at.items()):
            if time.monotonic() - heard_at >= longest:
                self._send(job_id, self._report_without_board)

    def _send(self, job_id: str, send: Callable[[str], None]) -> None:
        """Off this thread, so that a slow lets.dj doesn't hold up the sweep."""
        for done in [other for other, future in self._sending.items() if future.done()]:
            if error := self._sending.pop(done).exception():
                log.error("a report failed", job=done, exc_info=error)
        if job_id not in self._sending:
            self._sending[job_id] = self._senders.submit(send, job_id)

    def _report(self, job_id: str) -> None:
        with suppress(RedisError):
            self._services.reporter.report(job_id)

    def _report_without_board(self, job_id: str) -> None:
        wanted = self._services.reporter.report_without_board(job_id)
        self._heard_at[job_id] = time.monotonic() if wanted else float("inf")
