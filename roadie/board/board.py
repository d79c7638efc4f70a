"""Every change to the board. Each method runs one script in `lua/`, and raises RedisError in an outage."""

import random
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Literal

import structlog
from redis import Redis

from roadie.board.overview import Overview
from roadie.board.records import Contender, Ending, JobStatus, Lease, Link, Standing, Sweep, Turn
from roadie.board.scripts import Scripts, milliseconds
from roadie.letsdj.client import ANSWER_SECONDS, CONNECT_SECONDS
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Kind, Outcome, Phase, Progress
from roadie.model.reports import Told
from roadie.settings.groups import Timings

log = structlog.get_logger()


class Board:
    def __init__(self, redis: Redis, timings: Timings) -> None:
        self._timings = timings
        self._scripts = Scripts(redis, timings.lease_seconds)
        self._run = self._scripts.run

    @property
    def epoch(self) -> str | None:
        """Changes when Redis has lost its data, as of the last call."""
        return self._scripts.epoch

    @property
    def is_away(self) -> bool:
        """For so long that the board will see the gap, and allow for reports that were sent without it."""
        outage = self._scripts.outage
        return outage is not None and outage.has_lasted(self._timings.lease_seconds / 2, time.monotonic())

    def add(self, jobs: Iterable[Job]) -> list[Kind]:
        """Returns the kind of each new piece of work, which needs a ticket."""
        return [Kind(kind) for kind in self._run("add", jobs=[_job_fields(job) for job in jobs])]

    def refuse(self, failures: Mapping[str, Failure]) -> None:
        """Fail jobs that can't be started, by their ids."""
        blank = {"kind": "unknown", "subject": "", "rank": 0, "local": False}
        jobs = [blank | {"id": job_id, "refusal": _failure_fields(failure)} for job_id, failure in failures.items()]
        self._run("add", jobs=jobs)

    def cancel(self, job_ids: Iterable[str]) -> None:
        self._run("cancel", ids=list(job_ids))

    def sweep(self, poller: str, *, max_transfers: int, polled: bool) -> Sweep:
        crash = Failure(Cause.CRASHED)
        reply = self._run(
            "sweep",
            poller=poller,
            polled=polled,
            max_transfers=max_transfers,
            keepalive_ms=milliseconds(self._timings.keepalive_seconds),
            crash=_failure_fields(crash),
            crash_tries=crash.policy.tries,
        )
        for lost in reply["expired"]:
            log.warning("lease expired", work=lost["work"], worker=lost["worker"], job=",".join(lost["job_ids"]))
        return Sweep(
            due=tuple(reply["due"]),
            waiting={job_id: silent_ms / 1000 for job_id, silent_ms in reply["waiting"].items()},
            running=tuple(reply["running"]),
            takeable={Kind(kind): count for kind, count in reply["takeable"].items()},
            leads=reply["leads"],
        )

    def take(self, kind: Kind, worker: str) -> Lease | None:
        reply = self._run("take", kind=kind, worker=worker, token=secrets.token_hex(8))
        if reply is None:
            return None
        reply |= {"job_ids": tuple(reply["job_ids"]), "reported_ids": tuple(reply["reported_ids"])}
        waited_seconds = reply.pop("waited_ms") / 1000
        return Lease(kind=kind, waited_seconds=waited_seconds, **reply)

    def renew(self, lease: Lease, progress: Progress, link: Link, rate: float | None = None) -> Standing | None:
        """None if the lease has ended: the work was cancelled, expired or given to another."""
        reply = self._run(
            "renew", **_lease_fields(lease), phase=progress.phase, percent=progress.percent, link=link, rate=rate
        )
        if reply is None:
            return None
        next_up = reply.get("next_up")
        return Standing(
            reported_ids=tuple(reply["reported_ids"]),
            running=tuple(
                Contender(it["work"], float(it["rank"]), int(it["sequence"]), Link(it["link"]), it["silent_ms"] / 1000)
                for it in reply["running"]
            ),
            next_rank=float(next_up["rank"]) if next_up else None,
            next_waited_seconds=next_up["waited_ms"] / 1000 if next_up else 0,
            max_transfers=reply["max_transfers"],
            usual_rate=reply["usual_rate"],
        )

    def finish(self, lease: Lease, result: Outcome | Failure) -> Ending | None:
        """Store the outcome for every job of the work, or queue a retry if the failure allows one."""
        if isinstance(result, Outcome):
            reply = self._run("finish", **_lease_fields(lease), outcome=_outcome_fields(result))
        else:
            policy = result.policy
            reply = self._run(
                "finish",
                **_lease_fields(lease),
                outcome=_failure_fields(result),
                tries=policy.tries,
                rest_ms=milliseconds(policy.wait * self._timings.retry_seconds * random.uniform(0.75, 1.25)),
                pause_ms=milliseconds(self._timings.pause_seconds) if policy.pauses_speculation else None,
            )
        return None if reply is None else Ending(reply["retried"], tuple(reply["to_report"]))

    def hand_back(self, lease: Lease) -> None:
        self._run("hand_back", **_lease_fields(lease))

    def take_turn(self, job_id: str, lease: Lease | None) -> Turn | None:
        reply = self._run(
            "take_turn",
            id=job_id,
            lease=lease and lease.token,
            report_ms=milliseconds(self._timings.report_seconds),
            turn_ms=milliseconds(CONNECT_SECONDS + ANSWER_SECONDS),
        )
        if reply is None:
            return None
        progress = reply["progress"]
        return Turn(
            job_id=job_id,
            told=Told(**reply["told"]),
            progress=Progress(progress["restarts"], _phase(progress.get("phase")), progress.get("percent")),
            outcome=Outcome.parse(reply["outcome"]) if "outcome" in reply else None,
            sends=reply["sends"],
        )

    def end_turn(self, turn: Turn, *, told: Told | None = None, resend_in: float | None = None) -> None:
        resend_ms = None if resend_in is None else milliseconds(resend_in)
        self._run("end_turn", id=turn.job_id, told=told and asdict(told), resend_ms=resend_ms)

    def drop_turn(self, job_id: str) -> None:
        """End the turn that this process may have on the job."""
        self._run("end_turn", id=job_id)

    def close(self, job_id: str) -> None:
        self._run("close", id=job_id)

    def follow(self, job_ids: Iterable[str]) -> dict[str, JobStatus]:
        """Jobs that the board doesn't know are left out. A local job's outcome stays for ten minutes."""
        return {
            job_id: JobStatus(
                Outcome.parse(found["outcome"]) if "outcome" in found else None,
                _phase(found.get("phase")),
                found.get("percent"),
            )
            for job_id, found in self._run("follow", ids=list(job_ids)).items()
        }

    def holds(self, job_id: str) -> bool:
        return job_id in self.follow([job_id])

    def overview(self) -> Overview:
        return Overview.of(self._run("overview"))

    def sync_lock(self, action: Literal["add", "replace", "extend", "release"], token: str, seconds: float = 0) -> bool:
        return bool(self._run("sync_lock", action=action, token=token, hold_ms=milliseconds(seconds)))


def _phase(name: str | None) -> Phase | None:
    return Phase(name) if name else None


def _lease_fields(lease: Lease) -> dict[str, str]:
    return {"work": lease.work, "lease": lease.token}


def _outcome_fields(outcome: Outcome) -> dict[str, object]:
    return {"text": outcome.dump(), "state": outcome.state, "cause": outcome.cause, "error": outcome.error}


def _failure_fields(failure: Failure) -> dict[str, object]:
    return _outcome_fields(Outcome.failed(failure))


def _job_fields(job: Job) -> dict[str, object]:
    fields = asdict(job) | {"work": job.work}
    if limit := job.timeout_seconds:
        late = Failure(Cause.TIMEOUT, f"This took longer than the provider's time limit of {limit:g} seconds.")
        # Early enough that the singer reads our reason rather than lets.dj's.
        margin = min(5, limit / 4)
        fields |= {"timeout_ms": milliseconds(limit - margin), "expiry": _failure_fields(late)}
    return fields
