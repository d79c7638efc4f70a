"""Sweeps the board, and reports for the jobs that no worker speaks for."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import structlog
from redis import RedisError

from poller.intake import Intake
from poller.lead import Lead
from roadie.board.recent import JobState, News
from roadie.board.records import Holder
from roadie.letsdj.client import CONNECTIONS, LetsDjError
from roadie.model.purposes import NEEDED_POOLS
from roadie.services import Services
from roadie.settings.groups import PollerSettings

log = structlog.get_logger()


class Sweeper:
    def __init__(self, services: Services, intake: Intake, lead: Lead, settings: PollerSettings) -> None:
        self._services = services
        self._intake = intake
        self._settings = settings
        self._lead = lead
        self._senders = ThreadPoolExecutor(CONNECTIONS, "report")
        self._sending: dict[str, Future[None]] = {}
        self._heard_at: dict[str, float] = {}
        self._noted_poll: float | None = None
        self._news = News(services.redis)
        self._epoch: str | None = None
        self._missing: set[str] = set()
        self.swept_at: float | None = None

    def step(self) -> None:
        board, polled_at = self._services.board, self._intake.polled_at
        self._read_news()
        try:
            self._services.reporter.catch_up()
            sweep = board.sweep(max_transfers=self._settings.max_transfers, polled=polled_at != self._noted_poll)
        except RedisError:
            if board.is_away and not self._lead.stands_by:
                self._keep_alive_without_board()
            raise
        now = self.swept_at = time.monotonic()
        self._noted_poll = polled_at
        self._heard_at = {job_id: now - silent for job_id, silent in sweep.waiting.items()}
        self._track_open_jobs({*sweep.waiting, *sweep.running})
        for job_id in sweep.due:
            self._send(job_id, self._report)
        self._services.youtube_pace.limit(self._settings.preloads_per_hour)
        self._services.tickets.top_up(sweep.takeable)
        for pool in sweep.takeable.keys() - NEEDED_POOLS:
            # Back where it came from, the work looks for a worker a few more times, and then says that there is none.
            while sweep.takeable[pool] and not self._services.workers.processes(pool):
                if not (lease := board.take(pool, Holder("poller", "poller", ""))):
                    break
                board.move(lease, lease.purpose.pool)

    def close(self) -> None:
        self._senders.shutdown(cancel_futures=True)

    def _read_news(self) -> None:
        news = self._news.read(self._epoch)
        self._intake.open_jobs.forget(job_id for job_id, state in news.items() if state == "ended")
        self._note_waiting(news)

    def _track_open_jobs(self, on_board: set[str]) -> None:
        open_jobs, epoch = self._intake.open_jobs, self._services.board.epoch
        if self._epoch not in (None, epoch):
            self._read_news()
            log.warning("Redis lost its data; putting the open jobs back")
            self._services.submit(open_jobs.all())
        else:
            # News can be missed. One sweep isn't enough to tell, as the job may be on its way to the board.
            missing = {job.id for job in open_jobs.all()} - on_board
            open_jobs.forget(missing & self._missing)
            self._missing = missing
        self._epoch = epoch

    def _keep_alive_without_board(self) -> None:
        self._note_waiting(self._intake.unstored())
        for job_id, heard_at in list(self._heard_at.items()):
            if time.monotonic() - heard_at >= self._services.timings.keepalive_seconds:
                self._send(job_id, self._report_without_board)

    def _note_waiting(self, news: dict[str, JobState]) -> None:
        for job_id, state in news.items():
            if state == "waiting":
                self._heard_at.setdefault(job_id, self.swept_at or 0)
            else:
                self._heard_at.pop(job_id, None)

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
        with suppress(LetsDjError):
            self._services.reporter.report_without_board(job_id)
            self._heard_at[job_id] = time.monotonic()
