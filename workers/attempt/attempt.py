"""One try at a piece of work: what a pipeline needs while it holds the lease, and the ways that it can end early."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from redis import RedisError

from roadie.base.connection import despite_outages
from roadie.base.files import MEGABYTE
from roadie.board import Demand, Lease
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Kind, Phase, Progress
from roadie.services import Services
from roadie.settings.groups import WorkerSettings
from workers.attempt.heartbeat import Heartbeat
from workers.runner.handle import Runner
from workers.runner.messages import Converted, News, Transferred

T = TypeVar("T")

_REDIS_RETRY_SECONDS = 0.1
_PREFETCH_ENDS_SECONDS = 1
# Any longer, and the clock has been set back.
_LONGEST_ADVERT_SECONDS = 120


class Interrupted(Exception):
    """The lease has ended, so there is nothing to report or publish."""


class Detour(Exception):
    """The work goes back on the board."""


@dataclass
class Postponed(Detour):
    """The work can't begin yet."""

    seconds: float


@dataclass
class Needs(Detour):
    """The work goes on once another song is in the library, or the scan is over, and fails if that one does."""

    external_id: str


@dataclass
class Elsewhere(Detour):
    """This machine can't do the work. It fails only if no other can."""

    failure: Failure


class PrefetchOver(Detour):
    """The song is in the cache, or is not worth its bytes."""


class Attempt:
    def __init__(
        self, services: Services, settings: WorkerSettings, lease: Lease, runner: Runner, heartbeat: Heartbeat
    ) -> None:
        self.services = services
        self.settings = settings
        self.lease = lease
        self.runner = runner
        self._heartbeat = heartbeat
        self._phase_began_at = time.monotonic()
        self._charge: str | None = None
        runner.on_progress = self._on_progress

    def enter(self, phase: Phase | None) -> None:
        now = time.monotonic()
        if previous := self._heartbeat.progress.phase:
            seconds = now - self._phase_began_at
            self.services.counters.observe("phase_seconds", seconds, kind=self.lease.kind, phase=previous)
        self._phase_began_at = now
        self._heartbeat.progress = Progress(self.lease.restarts, phase)

    def count_cache(self, cache: str, *, hit: bool) -> None:
        self.services.counters.add("cache_lookups", cache=cache, result="hit" if hit else "miss")

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        storage = self.services.storage
        with storage.scratch_folder(self.lease.token) as folder:
            try:
                yield folder
            except (Failure, OSError) as error:
                # yt-dlp and ffmpeg describe a mount that has gone as a failed write or a damaged file.
                storage.require_mounted()
                if Failure.of(error).cause is Cause.STORAGE_MISSING:
                    raise Failure(Cause.MACHINE, "A file went missing on the provider's machine.", str(error)) from None
                raise

    def make_room(self, size: int, *, in_library: bool = True) -> None:
        """Raises Failure if the disk is too full even without what nobody has queued."""
        services, is_prefetch = self.services, self.lease.is_prefetch
        self.despite_outages(lambda: services.make_room(size, spare_previews=is_prefetch))
        if not is_prefetch and services.storage.shortfall(size):
            self.despite_outages(self._end_prefetches)
        services.storage.require_room(size, in_library=in_library)

    def _end_prefetches(self) -> None:
        """One that is under way holds up to two copies of its song."""
        services = self.services
        for work in services.board.overview().running:
            if work.purpose == "prefetch" and work.name != self.lease.work:
                services.board.cancel(work.job_ids)
                self.sleep(_PREFETCH_ENDS_SECONDS)

    def _charge_prefetch(self, size: int) -> None:
        services, most = self.services, self.settings.prefetch_mb_per_hour * MEGABYTE
        self._charge = self.despite_outages(lambda: services.prefetched.spend(self.lease.subject, size, most))
        if not self._charge:
            raise PrefetchOver

    def settle_prefetch(self) -> None:
        """One that was dropped costs only the bytes that it had."""
        if self._charge:
            self.services.counters.add("prefetch_bytes", self._heartbeat.done_bytes, result="spent")
            with suppress(RedisError):
                self.services.prefetched.correct(self._charge, self._heartbeat.done_bytes)

    def suggest_prefetch(self, external_id: str) -> None:
        if self.settings.prefetch_mb_per_hour and self.lease.reported_ids:
            with suppress(RedisError):
                self.services.submit([Job.prefetch(external_id)])

    def wait_until_available(self, available_at: float) -> None:
        """Sit out a wait that the source imposes, without holding up the connection."""
        if (seconds := min(available_at - time.time(), _LONGEST_ADVERT_SECONDS)) > 0:
            self._heartbeat.demand = Demand.DELAYED if seconds > 1 else Demand.PREPARING
            self.sleep(seconds)

    def wait_for_link(self, size: int = 0) -> None:
        self._pass_gate(Demand.WAITING)
        if self.lease.is_prefetch:
            self._charge_prefetch(size)
        self._heartbeat.demand = Demand.TRANSFERRING
        self.enter(Phase.DOWNLOADING)

    def wait_for_processor(self) -> None:
        self._pass_gate(Demand.COMPUTING)
        self.enter(Phase.CONVERTING)

    def _pass_gate(self, demand: Demand) -> None:
        self._heartbeat.ask_for(demand)
        while not self._heartbeat.admitted.wait(0.02):
            self.sleep(0)

    @contextmanager
    def runner_limited_to(self, seconds: float) -> Iterator[None]:
        """After that, the runner's calls fail for the rest of the attempt."""
        give_up_at, timer = time.monotonic() + seconds, threading.Timer(seconds, self.runner.interrupt)
        timer.start()
        try:
            yield
        except Failure:
            self.sleep(0)  # A cancellation kills the runner too.
            if time.monotonic() < give_up_at:
                raise
            raise Failure(Cause.TIMEOUT, detail=f"no answer within {seconds:g} s") from None
        finally:
            timer.cancel()
            timer.join()

    def end_transfer(self) -> None:
        self._heartbeat.demand = Demand.FINISHED
        self._heartbeat.wake()

    def confirm_lease(self) -> None:
        """Return only once the board has just said that the work is still ours."""
        while not self._heartbeat.renew():
            self.sleep(_REDIS_RETRY_SECONDS)

    def despite_outages(self, call: Callable[[], T]) -> T:
        return despite_outages(call, lambda: self.sleep(_REDIS_RETRY_SECONDS))

    def sleep(self, seconds: float) -> None:
        if self._heartbeat.interrupted.wait(seconds):
            raise Interrupted

    def _on_progress(self, progress: News) -> None:
        if isinstance(progress, Phase):
            self.enter(progress)
        elif isinstance(progress, Converted):
            percent = max(progress.percent, self._heartbeat.progress.percent or 0)
            self._heartbeat.progress = Progress(self.lease.restarts, Phase.CONVERTING, percent)
        else:
            self._on_transfer(progress)

    def _on_transfer(self, transferred: Transferred) -> None:
        heartbeat = self._heartbeat
        if (new_bytes := transferred.done_bytes - heartbeat.done_bytes) > 0:
            self.services.counters.add("downloaded_bytes", new_bytes, kind=self.lease.kind)
            heartbeat.done_bytes = transferred.done_bytes
        if transferred.finished:
            self.end_transfer()
            self.enter(Phase.CONVERTING)
        # A preview learns its size piece by piece, so it has no honest percentage.
        elif transferred.total_bytes and self.lease.kind is Kind.FETCH:
            percent = min(100 * transferred.done_bytes // transferred.total_bytes, 100)
            # The total can grow, and the board doesn't know what a report without an answer has shown.
            percent = max(percent, heartbeat.progress.percent or 0)
            heartbeat.progress = Progress(self.lease.restarts, Phase.DOWNLOADING, percent)
