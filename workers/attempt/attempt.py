"""One try at a piece of work: what a pipeline needs while it holds the lease, and the ways that it can give it up."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, TypeVar

from roadie.base.connection import despite_outages
from roadie.board.records import Demand, Lease
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Phase, Progress
from roadie.model.purposes import Kind, Pool
from roadie.services import Services
from roadie.settings.groups import WorkerSettings
from workers.attempt.heartbeat import Heartbeat
from workers.runner.handle import Runner
from workers.runner.messages import Converted, News, Transferred

T = TypeVar("T")

_REDIS_RETRY_SECONDS = 0.1
_GUESS_ENDS_SECONDS = 1
# Any longer, and the clock has been set back.
_LONGEST_ADVERT_SECONDS = 120


class Interrupted(Exception):
    """The lease has ended, so there is nothing to report or publish."""


class Attempt:
    def __init__(
        self, services: Services, settings: WorkerSettings, lease: Lease, runner: Runner, heartbeat: Heartbeat
    ) -> None:
        self.services = services
        self.settings = settings
        self.lease = lease
        self.purpose = lease.purpose
        self.runner = runner
        self._heartbeat = heartbeat
        self._phase_began_at = time.monotonic()
        self._bytes_before = 0
        self.before_download: Callable[[int], None] = lambda _size: None
        self.shows_percent = True
        runner.on_progress = self._on_progress

    @property
    def downloaded_bytes(self) -> int:
        return self._heartbeat.done_bytes

    def enter(self, phase: Phase | None) -> None:
        now = time.monotonic()
        if previous := self._heartbeat.progress.phase:
            seconds = now - self._phase_began_at
            self.services.counters.observe("phase_seconds", seconds, kind=self.purpose.kind, phase=previous)
        self._phase_began_at = now
        self._heartbeat.progress = Progress(self.lease.restarts, phase)

    def count_cache(self, cache: str, *, hit: bool) -> None:
        self.services.counters.add("cache_lookups", cache=cache, result="hit" if hit else "miss")

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        storage = self.services.storage
        with storage.scratch_folder(self.lease.token) as folder:
            self.enter(Phase.STARTING)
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
        services, is_guess = self.services, self.purpose.is_speculative
        self.despite_outages(lambda: services.make_room(size, spare_previews=is_guess))
        # One that is under way holds up to two copies of its song.
        if not is_guess and services.storage.shortfall(size) and self.end_guesses():
            self.sleep(_GUESS_ENDS_SECONDS)
        services.storage.require_room(size, in_library=in_library)

    def end_guesses(self) -> bool:
        """Whether there was any speculative work."""
        works = self.despite_outages(self.services.board.overview).works
        job_ids = [it for work in works if work.purpose.is_speculative for it in work.job_ids]
        self.despite_outages(lambda: self.services.board.cancel(job_ids))
        return bool(job_ids)

    def wait_until_available(self, available_at: float) -> None:
        """Sit out a wait that the source imposes, without holding up the connection."""
        if (seconds := min(available_at - time.time(), _LONGEST_ADVERT_SECONDS)) > 0:
            self._heartbeat.demand = Demand.DELAYED if seconds > 1 else Demand.PREPARING
            self.sleep(seconds)

    def wait_for_link(self, size: int = 0) -> None:
        self._pass_gate(Demand.WAITING)
        self.before_download(size)
        self._bytes_before = self.downloaded_bytes
        self._heartbeat.demand = Demand.TRANSFERRING
        self.enter(Phase.DOWNLOADING)

    def wait_for_processor(self) -> None:
        self._pass_gate(Demand.COMPUTING)
        self.enter(Phase.CONVERTING)

    def now_needs(self, demand: Demand) -> None:
        """Without waiting for a turn. The runner is paused if it has none."""
        if self._heartbeat.demand is not demand:
            self._heartbeat.ask_for(demand)

    def confirm_lease(self) -> None:
        """Return only once the board has just said that the work is still ours."""
        while not self._heartbeat.renew():
            self.sleep(_REDIS_RETRY_SECONDS)

    def keeps_song(self) -> bool:
        """Whether someone wants the song. Their job may have joined a repair that was already under way."""
        if self.purpose.keeps_song:
            return True
        self.confirm_lease()
        return self._heartbeat.purpose.keeps_song

    def despite_outages(self, call: Callable[[], T]) -> T:
        return despite_outages(call, lambda: self.sleep(_REDIS_RETRY_SECONDS))

    def sleep(self, seconds: float) -> None:
        if self._heartbeat.interrupted.wait(seconds):
            raise Interrupted

    def end_with(self, call: Callable[[], T]) -> T:
        """A call to the board that ends the lease, unless it returns False."""
        self.sleep(0)  # An interruption shows up as a dead runner, which is no failure of the work.
        return self.despite_outages(lambda: self._heartbeat.end_with(call))

    def postpone(self, seconds: float = 0) -> NoReturn:
        """Give up the slot. The work comes back after so long, unless it was only a guess."""
        self.end_with(lambda: self.services.board.postpone(self.lease, seconds))
        raise Interrupted

    def wait_for(self, job: Job) -> NoReturn:
        """Give up the slot until this job is done. The work fails if that one does."""
        self.end_with(lambda: self.services.board.wait_for(self.lease, job))
        raise Interrupted

    def require_worker(self, pool: Pool | None) -> None:
        if pool not in (None, self.lease.pool) and not self.despite_outages(
            lambda: self.services.workers.processes(pool)
        ):
            raise Failure(Cause.NO_WORKER)

    def move_to(self, pool: Pool | None) -> None:
        """It returns only if the work is in that pool already, or needs none."""
        self.require_worker(pool)
        if pool and pool is not self.lease.pool:
            self.end_with(lambda: self.services.board.move(self.lease, pool))
            raise Interrupted

    def leave_to_others(self) -> None:
        """This machine can't do the work. It returns only if every other worker has said the same."""
        board, workers, lease = self.services.board, self.services.workers, self.lease
        if self.end_with(lambda: board.decline(lease, [it.holder for it in workers.processes(lease.pool)])):
            raise Interrupted

    def _pass_gate(self, demand: Demand) -> None:
        self._heartbeat.ask_for(demand)
        while not self._heartbeat.admitted.wait(0.02):
            self.sleep(0)

    def _on_progress(self, news: News) -> None:
        if isinstance(news, Phase):
            self.now_needs(Demand.FINISHING)
            self.enter(news)
        elif isinstance(news, Converted):
            self.now_needs(Demand.COMPUTING)
            self._show(Phase.CONVERTING, news.percent)
        elif news:
            self._on_transfer(news)

    def _on_transfer(self, transferred: Transferred) -> None:
        if (new_bytes := self._bytes_before + transferred.done_bytes - self.downloaded_bytes) > 0:
            self.services.counters.add("downloaded_bytes", new_bytes, kind=self.purpose.kind)
            self._heartbeat.done_bytes += new_bytes
        if transferred.finished:
            self.now_needs(Demand.FINISHING)
            self.enter(Phase.CONVERTING)
        # A preview learns its size piece by piece, so it has no honest percentage.
        elif transferred.total_bytes and self.purpose.kind is Kind.FETCH:
            self._show(Phase.DOWNLOADING, min(100 * transferred.done_bytes // transferred.total_bytes, 100))

    def _show(self, phase: Phase, percent: int) -> None:
        """A total can grow, and the board doesn't know what a report without an answer has shown."""
        percent = max(percent, self._heartbeat.progress.percent or 0)
        self._heartbeat.progress = Progress(self.lease.restarts, phase, percent if self.shows_percent else None)
