"""Takes one lease from its pipeline to its ending on the board, and to its report."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import structlog
from redis import RedisError

from roadie.board import Lease
from roadie.library.collection import SCAN
from roadie.model.failures import Failure
from roadie.model.jobs import Kind, Outcome
from roadie.services import Services
from roadie.settings.groups import WorkerSettings
from workers.attempt.attempt import Attempt, Detour, Elsewhere, Interrupted, Needs, Postponed, PrefetchOver
from workers.attempt.heartbeat import LEASE_LOST, Heartbeat
from workers.pipelines.fetch import fetch, prefetch
from workers.pipelines.preview import preview
from workers.pipelines.search import search
from workers.runner.handle import Runner
from workers.sources.files.scan_work import end_failed_scan, scan

log = structlog.get_logger()

Pipeline = Callable[[Attempt], Outcome]

PIPELINES: dict[Kind, Pipeline] = {Kind.FETCH: fetch, Kind.SEARCH: search, Kind.PREVIEW: preview}


def carry_out(
    lease: Lease, services: Services, settings: WorkerSettings, runner: Runner, is_stopping: Callable[[], bool]
) -> None:
    pipeline, started_at = _pipeline_for(lease), time.monotonic()
    preload = str(lease.is_preload).lower()
    services.counters.observe("wait_seconds", lease.waited_seconds, kind=lease.kind, preload=preload)
    with suppress(Interrupted):
        with Heartbeat(services, lease, runner, is_stopping) as heartbeat:
            attempt = Attempt(services, settings, lease, runner, heartbeat)
            result = _result_of(pipeline, attempt)
            attempt.sleep(0)  # An interruption shows up as a dead runner, which is no failure of the work.
            heartbeat.begin_ending()
            if isinstance(result, Detour):
                if (failure := attempt.despite_outages(partial(_take_detour, services, lease, result))) is None:
                    return
                result = failure
            if pipeline is scan and isinstance(result, Failure):
                result = end_failed_scan(attempt, result)
            _note_whether_playable(services, lease, result)
            if (ending := attempt.despite_outages(lambda: services.board.finish(lease, result))) is None:
                heartbeat.log_stop(LEASE_LOST)
        # The heartbeat has ended, so none of its reports can arrive after the outcome.
        for job_id in ending.to_report if ending else ():
            services.reporter.deliver(job_id)
        attempt.enter(None)
        services.counters.observe("run_seconds", time.monotonic() - started_at, kind=lease.kind)
        if ending and isinstance(result, Failure):
            _log_failure(result, retried=ending.retried)


def _pipeline_for(lease: Lease) -> Pipeline:
    if lease.kind is Kind.FETCH and lease.subject == SCAN:
        return scan
    return prefetch if lease.is_prefetch else PIPELINES[lease.kind]


def _result_of(pipeline: Pipeline, attempt: Attempt) -> Outcome | Failure | Detour:
    try:
        return pipeline(attempt)
    except Interrupted:
        raise
    except Detour as detour:
        return detour
    except Exception as error:
        return Failure.of(error)


def _take_detour(services: Services, lease: Lease, detour: Detour) -> Failure | None:
    """A failure, if there is no way round it."""
    match detour:
        case Postponed(seconds):
            services.board.postpone(lease, seconds)
        case Needs(external_id):
            services.board.wait_for(lease, external_id)
        case PrefetchOver():
            services.board.end_prefetch(lease)
        case Elsewhere(failure):
            slots = [it for it, worker in services.workers.slots().items() if worker.kind is lease.kind]
            if not services.board.decline(lease, slots):
                return failure
            services.tickets.send([lease.kind] * len(slots))
    return None


def _note_whether_playable(services: Services, lease: Lease, result: Outcome | Failure) -> None:
    with suppress(RedisError):
        if isinstance(result, Outcome) and result.track:
            services.unplayable.forget([lease.subject])
        elif isinstance(result, Failure) and result.cause.is_the_songs and lease.kind is not Kind.SEARCH:
            services.unplayable.note(lease.subject)


def _log_failure(failure: Failure, *, retried: bool) -> None:
    if retried:
        # Not the message, which is worded for the last try.
        log.warning("attempt failed; it will be retried", cause=failure.cause, reason=failure.detail)
    else:
        log.warning("work failed", cause=failure.cause, reason=str(failure), remedy=failure.policy.remedy)
