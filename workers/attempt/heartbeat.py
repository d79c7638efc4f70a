"""Keeps one attempt's lease and reports going, on threads of their own, and stops the attempt when it must."""

import contextvars
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

import structlog
from redis import RedisError

from roadie.board.records import Demand, Lease, Standing
from roadie.letsdj.client import LetsDjError, Unreachable
from roadie.model.jobs import Progress
from roadie.model.purposes import Kind
from roadie.services import Services
from workers.attempt import gate
from workers.attempt.gate import Verdict
from workers.runner.handle import Runner

log = structlog.get_logger()

T = TypeVar("T")

_WINDOW_SECONDS = 2
_CRAWLING_BYTES_PER_SECOND = 50_000
_CRAWLING_SHARE_OF_USUAL = 0.1

# A conversion keeps about two cores busy.
_CONVERSIONS_AT_ONCE = max(1, (os.cpu_count() or 1) // 2)
_BEAT_SECONDS = 0.1
# The connection is idle from the leader's last byte until the next in line notices.
_BEAT_AT_GATE_SECONDS = 0.02
# In report periods. Work that ends sooner than the first is never held up by a `working` report.
_FIRST_REPORT = {Kind.FETCH: 0.1, Kind.PREVIEW: 0.1, Kind.SEARCH: 1}
_REPORT_CHECK = 0.05
# After this long without Redis the job has surely gone to another, and holding on would only keep it from expiring.
_LONGEST_OUTAGE_SECONDS = 300

LEASE_LOST = "cancelled, expired or given to another worker"


class Speed:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def reset(self) -> None:
        self._samples.clear()

    def note(self, now: float, done_bytes: int) -> None:
        self._samples.append((now, done_bytes))
        while len(self._samples) > 2 and now - self._samples[1][0] >= _WINDOW_SECONDS:
            self._samples.popleft()

    def rate(self, over_seconds: float = _WINDOW_SECONDS) -> float | None:
        """Bytes a second, or None if it is too early to say."""
        if not self._samples:
            return None
        (then, bytes_then), (now, bytes_now) = self._samples[0], self._samples[-1]
        return (bytes_now - bytes_then) / (now - then) if now - then >= over_seconds else None

    def is_crawling(self, usual_rate: float) -> bool:
        rate = self.rate()
        return rate is not None and rate < max(_CRAWLING_BYTES_PER_SECOND, usual_rate * _CRAWLING_SHARE_OF_USUAL)


class Heartbeat:
    """The attempt writes `progress`, `demand` and `done_bytes`, and reads `purpose` and the two events."""

    def __init__(self, services: Services, lease: Lease, runner: Runner, is_stopping: Callable[[], bool]) -> None:
        self._services = services
        self._lease = lease
        self._runner = runner
        self._is_stopping = is_stopping
        self.progress = Progress(lease.restarts)
        self.demand = Demand.PREPARING
        self.done_bytes = 0
        self.purpose = lease.purpose
        self.admitted = threading.Event()
        self.interrupted = threading.Event()
        self._speed = Speed()
        self._usual_rate = 0.0
        self._reported_ids = lease.reported_ids
        self._started_at = self._renewed_at = time.monotonic()
        self._renewing = threading.Lock()
        self._wake = threading.Event()
        self._ended = threading.Event()
        self._threads = [
            threading.Thread(target=contextvars.copy_context().run, args=(self._run, loop), daemon=True)
            for loop in (self._keep_lease, self._keep_reporting)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._wake.set()
        for thread in self._threads:
            thread.join()

    def ask_for(self, demand: Demand) -> None:
        """The board hears of it now rather than at the next beat. `admitted` is set when its turn has come."""
        with self._renewing:
            self.demand = demand
            self.admitted.clear()
        self._wake.set()

    def end_with(self, call: Callable[[], T]) -> T:
        """Make a call that ends the lease unless it returns False, with no beat in between to take that for a loss."""
        with self._renewing:
            if (result := call()) is not False:
                self.interrupted.set()
            return result

    def renew(self) -> bool:
        """One beat. True if the board confirmed the lease."""
        with self._renewing:
            if self._is_stopping() and not self.interrupted.is_set():
                self._hand_back("the worker is stopping")
            if self.interrupted.is_set():
                return False
            try:
                standing = self._services.board.renew(self._lease, self.progress, self._demand(), self._final_rate())
            except RedisError:
                if time.monotonic() - self._renewed_at > _LONGEST_OUTAGE_SECONDS:
                    self._interrupt("Redis has been away too long")
                return False
            self._renewed_at = time.monotonic()
            if standing:
                self._act_on(standing)
            else:
                self._interrupt(LEASE_LOST)
            return not self.interrupted.is_set()

    def log_stop(self, reason: str) -> None:
        log.info("work stopped", reason=reason, phase=self.progress.phase)

    def _run(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except Exception:
            # Without its heartbeat, an attempt could wait at the gate for ever.
            log.exception("unexpected error")
            self._interrupt("its heartbeat failed")

    def _keep_lease(self) -> None:
        while not self.interrupted.is_set():
            self._wake.wait(_BEAT_AT_GATE_SECONDS if self.demand is Demand.WAITING else _BEAT_SECONDS)
            self._wake.clear()
            if self._ended.is_set():
                return
            self.renew()

    def _act_on(self, standing: Standing) -> None:
        self._reported_ids, self._usual_rate = standing.reported_ids, standing.usual_rate
        self.purpose = next(it.purpose for it in standing.running if it.work == self._lease.work)
        verdict = gate.verdict(self._lease.work, standing, _CONVERSIONS_AT_ONCE)
        if verdict is Verdict.GIVE_UP:
            self._hand_back("making way for more urgent work")
            return
        self._runner.set_gate(verdict is Verdict.RUN)
        if verdict is Verdict.RUN:
            self.admitted.set()
        if self.demand in (Demand.WAITING, Demand.TRANSFERRING):
            if verdict is Verdict.RUN:
                self._speed.note(time.monotonic(), self.done_bytes)
            else:
                self._speed.reset()

    def _demand(self) -> Demand:
        if self.demand is Demand.TRANSFERRING and self._speed.is_crawling(self._usual_rate):
            return Demand.LAGGING
        if self.demand is Demand.PREPARING and time.monotonic() - self._started_at > gate.SLOW_PREPARATION_SECONDS:
            return Demand.DELAYED
        return self.demand

    def _final_rate(self) -> float | None:
        # A preview's few small requests say little about the line.
        is_final = self.demand is Demand.FINISHING and self._lease.purpose.kind is Kind.FETCH
        return self._speed.rate(over_seconds=0.5) if is_final else None

    def _hand_back(self, reason: str) -> None:
        self._interrupt(reason)
        # Without Redis, the lease runs out and has the same effect.
        with suppress(RedisError):
            self._services.board.hand_back(self._lease)

    def _interrupt(self, reason: str) -> None:
        self.log_stop(reason)
        self.interrupted.set()
        self._runner.interrupt()

    def _keep_reporting(self) -> None:
        timings, reporter = self._services.timings, self._services.reporter
        heard_at = dict.fromkeys(self._reported_ids, self._started_at - timings.keepalive_seconds / 2)
        wait = _FIRST_REPORT[self._lease.purpose.kind]
        while not self._ended.wait(wait * timings.report_seconds) and not self.interrupted.is_set():
            wait = _REPORT_CHECK
            for job_id in self._reported_ids:
                if self._ended.is_set() or self.interrupted.is_set():
                    return
                silent_seconds = time.monotonic() - heard_at.setdefault(job_id, time.monotonic())
                if not self._services.board.is_away:
                    with suppress(RedisError):
                        if reporter.report(job_id, self._lease):
                            heard_at[job_id] = time.monotonic()
                elif silent_seconds >= timings.keepalive_seconds:
                    with suppress(LetsDjError):
                        self._report_without_board(job_id)
                        heard_at[job_id] = time.monotonic()

    def _report_without_board(self, job_id: str) -> None:
        try:
            self._services.reporter.report_without_board(job_id)
        except Unreachable:
            # The job goes to another machine, and a report that got through later would follow its outcome.
            self._interrupt("this machine is cut off from both Redis and lets.dj")
