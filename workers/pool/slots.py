"""A worker's slots. Each has a runner, and sees one lease at a time from its pipeline to its report."""

import secrets
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import structlog
from redis import RedisError

from roadie.base.waiting import Due, on_the_clock
from roadie.board.records import Holder, Lease
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome
from roadie.model.own_files import FILE_PREFIX
from roadie.model.purposes import Kind, Pool
from roadie.model.recipes import source_of
from roadie.monitoring.workers import CHECK_IN_SECONDS, Worker, shaping_settings
from roadie.notifications import PULSE_SECONDS, PollerWatch
from roadie.services import Services
from roadie.settings.groups import NotifySettings, SettingsError, VoiceSettings, WorkerSettings, load
from workers.attempt.attempt import Attempt, Interrupted
from workers.attempt.heartbeat import LEASE_LOST, Heartbeat
from workers.pipelines.fetch import fetch
from workers.pipelines.prefetch import after_preview, prefetch
from workers.pipelines.preview import preview
from workers.pipelines.search import search
from workers.pool.checkup import answer_any_checkup
from workers.runner.handle import Runner
from workers.sources.files.disks import WATCH
from workers.sources.files.source import scan, sounds
from workers.sources.youtube import questions
from workers.sources.youtube.warm import warm_up
from workers.voice.step import try_model

log = structlog.get_logger()

PIPELINES: dict[str, Callable[[Attempt], Outcome]] = {
    it.__name__: it for it in (fetch, prefetch, search, preview, scan, sounds)
}

_AFTER_OUTAGE_SECONDS = 0.3
# A spare slot that has rested this long ends its runner, to give back the memory.
_REST_SECONDS = 10


@dataclass(frozen=True)
class Ended:
    result: Outcome | Failure
    is_retried: bool


@dataclass(eq=False)
class _Slot:
    runner: Runner
    is_taken: bool = False
    using_runner: threading.Lock = field(default_factory=threading.Lock)
    rest: Due = field(default_factory=Due)
    """When it may do without a runner."""


def machine_id() -> str:
    """Containers on one machine have their own host names, but share a kernel."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return socket.gethostname()


class Slots:
    def __init__(
        self, pools: list[Pool], count: int, settings: WorkerSettings, services: Services, parent: socket.socket | None
    ) -> None:
        """`parent` reaches a process that forks runners. Raises SettingsError if the worker can't work."""
        self._pools = pools
        self._settings = settings
        self._services = services
        options = (settings.ytdlp_args, services.timings.stall_seconds, services.machine.state_dir, warm_up, parent)
        self._slots = [_Slot(Runner(*options)) for _ in range(count)]
        # Only a fork starts quickly enough for a job to wait on it.
        self._spares = self._slots[1:] if parent else []
        self._choosing = threading.Lock()
        self._id, self._machine, self._version = secrets.token_hex(8), machine_id(), version("letsdj-roadie")
        self._tools: tuple[str, str | None] = ("", None)
        self._knows_tools = False
        self._stopping = threading.Event()
        self._handles_media = pools != [Pool.SEARCH]
        self._notifies = bool(load(NotifySettings).notify_urls)
        self._check_setup()

    def start(self) -> None:
        threading.Thread(target=self._keep_checking_in, daemon=True).start()
        if self._handles_media and self._settings.collection:
            threading.Thread(target=self._keep_watching_disks, daemon=True).start()
        if self._notifies:
            threading.Thread(target=self._keep_watching_poller, daemon=True).start()

    def stop(self) -> None:
        """Attempts hand their work back."""
        self._stopping.set()

    def close(self) -> None:
        for slot in self._slots:
            slot.runner.close()
        self._services.counters.flush()
        with suppress(RedisError):
            for worker in self._described():
                self._services.workers.check_out(worker)

    def take(self, pool: Pool) -> Lease | None:
        holder = Holder(self._id, f"{pool}@{socket.gethostname()}", self._machine)
        with suppress(RedisError):  # The sweep sends another ticket.
            return None if self._stopping.is_set() else self._services.board.take(pool, holder)
        return None

    def work(self, lease: Lease) -> Ended | None:
        """None if it gave way, or lost its lease."""
        services, started_at = self._services, time.monotonic()
        labels = {"kind": lease.purpose.kind, "preload": str(lease.tier.is_background).lower()}
        services.counters.observe("wait_seconds", lease.waited_seconds, **labels)
        context = structlog.contextvars.bound_contextvars(job=",".join(lease.job_ids), subject=lease.subject)
        try:
            with context, self._free_runner() as runner, suppress(Interrupted):
                ended = self._carry_out(lease, runner)
                services.counters.observe("run_seconds", time.monotonic() - started_at, kind=lease.purpose.kind)
                return ended
            return None
        finally:
            with suppress(RedisError):
                services.submit([])

    def _carry_out(self, lease: Lease, runner: Runner) -> Ended | None:
        services = self._services
        with Heartbeat(services, lease, runner, self._stopping.is_set) as heartbeat:
            attempt = Attempt(services, self._settings, lease, runner, heartbeat)
            result = _result_of(attempt)
            ending = attempt.end_with(lambda: services.board.finish(lease, result))
        if not ending:
            heartbeat.log_stop(LEASE_LOST)
        elif not ending.retried:
            _note_whether_playable(services, lease, result)
        # The heartbeat has ended, so none of its reports can arrive after the outcome.
        for job_id in ending.to_report if ending else ():
            services.reporter.deliver(job_id)
        attempt.enter(None)
        if ending and isinstance(result, Failure):
            _log_failure(result, retried=ending.retried)
        return Ended(result, ending.retried) if ending else None

    @contextmanager
    def _free_runner(self) -> Iterator[Runner]:
        """The first slot works whenever it is free, as its runner keeps its connections and caches."""
        with self._choosing:
            slot = next(it for it in self._slots if not it.is_taken)
            slot.is_taken = True
        try:
            with slot.using_runner:
                self._refresh(slot)
                yield slot.runner
                self._refresh(slot)
        finally:
            slot.rest.put_off(_REST_SECONDS)
            slot.is_taken = False

    def _refresh(self, slot: _Slot) -> None:
        if not self._stopping.is_set() and slot.runner.refresh() and slot not in self._spares:
            self._knows_tools = False

    def _check_setup(self) -> None:
        self._services.require("letsdj", "reporter", "tickets")
        if self._handles_media:
            self._services.require("storage")
            if not shutil.which("ffmpeg") or not shutil.which("ffprobe"):
                raise SettingsError(f"a {self._pools[0]} worker needs ffmpeg and ffprobe on its PATH")
        if self._settings.ytdlp_args:
            try:
                self._slots[0].runner.call(warm_up)
            except Failure as failure:
                raise SettingsError(f"ROADIE_YTDLP_ARGS is wrong: {failure.detail}") from None
        load(VoiceSettings)
        if Pool.VOICE in self._pools:
            try_model(self._slots[0].runner)

    def _described(self) -> list[Worker]:
        settings, host = self._settings, socket.gethostname()
        worker = Worker(self._pools[0], host, self._id, len(self._slots), self._version, *self._tools)
        worker = replace(worker, has_collection=bool(settings.collection))
        return [replace(worker, pool=pool, settings=shaping_settings(pool, settings)) for pool in self._pools]

    def _keep_checking_in(self) -> None:
        services = self._services
        while not self._stopping.is_set():
            for slot in self._slots:
                if slot.using_runner.acquire(blocking=False):
                    self._tend(slot)
            try:
                for worker in self._described():
                    services.workers.check_in(worker)
                    answer_any_checkup(services, self._settings, worker)
                # Whoever outlives Redis's data tells the board so with any call, in case the poller didn't.
                services.board.follow([])
                services.reporter.catch_up()
                if Pool.SEARCH in self._pools:
                    services.collection.names()  # So that no guest waits for them to load.
                    with services.library_names.current() as names:
                        names.vocabulary()
            except RedisError:
                self._stopping.wait(_AFTER_OUTAGE_SECONDS)  # Until it checks in again, it looks dead.
            else:
                self._stopping.wait(CHECK_IN_SECONDS)

    def _tend(self, slot: _Slot) -> None:
        try:
            if slot in self._spares and slot.rest:
                slot.runner.close()
            else:
                self._refresh(slot)
            if not self._knows_tools:
                self._tools, self._knows_tools = slot.runner.call(questions.describe_tools), True
        except (Failure, OSError) as error:
            log.error("the runner can't start", reason=str(error))
        finally:
            slot.using_runner.release()

    def _keep_watching_disks(self) -> None:
        while not self._stopping.is_set():
            with suppress(RedisError):
                WATCH.look(self._services.collection, self._settings.collection, publish=Pool.FETCH in self._pools)
            self._stopping.wait(CHECK_IN_SECONDS)

    def _keep_watching_poller(self) -> None:
        watch = PollerWatch(self._services.redis)
        while not self._stopping.wait(on_the_clock(PULSE_SECONDS)):
            watch.look()


def _result_of(attempt: Attempt) -> Outcome | Failure:
    try:
        if attempt.purpose.needs_storage:
            attempt.services.storage.require_mounted()
        outcome = PIPELINES[attempt.purpose.pipeline](attempt)
        if attempt.purpose.kind is Kind.PREVIEW:
            after_preview(attempt)
        return outcome
    except Interrupted:
        raise
    except Exception as error:
        return Failure.of(error)


def _note_whether_playable(services: Services, lease: Lease, result: Outcome | Failure) -> None:
    with suppress(RedisError):
        if isinstance(result, Outcome):
            services.unplayable.forget([result.track.external_id] if result.track else [])
        elif result.cause.is_the_songs and result.cause is not Cause.WRONG_WORDS and lease.pool is not Pool.SEARCH:
            # A song that could not be made again still plays.
            for source_id in {source_of(lease.subject)} - services.index.present([source_of(lease.subject)]):
                # A limit can be raised, but a damaged file stays as it is.
                is_lasting = source_id.startswith(FILE_PREFIX) and result.cause in (Cause.DAMAGED, Cause.NO_STREAM)
                services.unplayable.note(source_id, until_it_changes=is_lasting)


def _log_failure(failure: Failure, *, retried: bool) -> None:
    if retried:
        # Not the message, which is worded for the last try.
        log.warning("attempt failed; it will be retried", cause=failure.cause, reason=failure.detail)
    else:
        log.warning("work failed", cause=failure.cause, reason=str(failure), remedy=failure.policy.remedy)
