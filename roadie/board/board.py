"""Every change to the board. Each method runs one script in `lua/`, and raises RedisError in an outage."""

import json
import math
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, TypeVar

import structlog
from pydantic import TypeAdapter
from redis import Redis, RedisError

from roadie.base.connection import CLOCK_LEAD
from roadie.base.waiting import backoff
from roadie.board.recent import CHANNEL, MOST_EVENTS, STREAM
from roadie.board.records import (
    FOR_OTHER_WORK,
    Demand,
    Ending,
    Holder,
    JobStatus,
    Lease,
    Overview,
    Standing,
    Sweep,
    Turn,
)
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome, Progress, Told
from roadie.model.purposes import Pool, Tier
from roadie.settings.groups import Timings

log = structlog.get_logger()

T = TypeVar("T")

_CONSTANTS = {
    "clock_lead": CLOCK_LEAD,
    "channel": CHANNEL,
    "events": STREAM,
    "most_events": MOST_EVENTS,
    "most_tickets": 64,  # More than a large cluster has slots.
    "pools": list(Pool),
    "tiers": list(Tier),
}


@dataclass
class _Outage:
    """What one process knows of a time in which Redis doesn't answer."""

    began_at: float
    noticed_at: float
    is_confirmed: bool = False
    """A later call failed too. The first failure may only mean that this process was frozen."""


class Board:
    def __init__(self, redis: Redis, timings: Timings) -> None:
        self._timings = timings
        self._scripts = {name: redis.register_script(source) for name, source in _read_scripts().items()}
        self._identity = {"lease_ms": _milliseconds(timings.lease_seconds), "caller": secrets.token_hex(8)}
        self._outage: _Outage | None = None
        self.epoch: str | None = None
        """Changes when Redis has lost its data, as of the last call."""

    @property
    def is_away(self) -> bool:
        """For so long that the board will see the gap, and allow for reports that were sent without it."""
        outage, long_ago = self._outage, time.monotonic() - self._timings.lease_seconds / 2
        return outage is not None and outage.is_confirmed and outage.began_at < long_ago

    def add(self, jobs: Iterable[Job]) -> dict[Pool, int]:
        """Returns how much work each pool could now start."""
        return _read(dict[Pool, int], self._run("add", jobs=[_job_fields(job) for job in jobs]))

    def refuse(self, failures: Mapping[str, Failure]) -> None:
        """Fail jobs from lets.dj that can't be started, by their ids."""
        blank = {"kind": "unknown", "subject": "", "by": "party", "reported": 1}
        jobs = [blank | {"id": job_id, "refusal": _failure_fields(failure)} for job_id, failure in failures.items()]
        self._run("add", jobs=jobs)

    def cancel(self, job_ids: Iterable[str]) -> None:
        self._run("cancel", ids=list(job_ids))

    def sweep(self, *, max_transfers: int = 1, polled: bool) -> Sweep:
        crash = Failure(Cause.CRASHED)
        reply = self._run(
            "sweep",
            polled=polled,
            max_transfers=max_transfers,
            keepalive_ms=_milliseconds(self._timings.keepalive_seconds),
            crash=_failure_fields(crash),
            crash_tries=crash.policy.tries,
        )
        for lost in reply.get("expired", ()):
            log.warning("lease expired", work=lost["work"], worker=lost["worker"], job=",".join(lost["job_ids"]))
        return _read(Sweep, reply)

    def take(self, pool: Pool, holder: Holder) -> Lease | None:
        names = {"holder": holder.id, "worker": holder.worker, "machine": holder.machine}
        reply = self._run("take", pool=pool, **names, token=secrets.token_hex(8))
        return _read(Lease, reply) if reply else None

    def renew(self, lease: Lease, progress: Progress, demand: Demand, rate: float | None = None) -> Standing | None:
        """None if the lease has ended: the work was cancelled, expired or given to another."""
        reply = self._run(
            "renew", **_lease_fields(lease), phase=progress.phase, percent=progress.percent, demand=demand, rate=rate
        )
        return _read(Standing, reply) if reply else None

    def finish(self, lease: Lease, result: Outcome | Failure) -> Ending | None:
        """Store the outcome for every job of the work, or queue a retry if the failure allows one."""
        if isinstance(result, Outcome):
            reply = self._run("finish", **_lease_fields(lease), outcome=_outcome_fields(result))
        else:
            tries, first = result.policy.tries, result.policy.wait * self._timings.retry_seconds
            rests = [_milliseconds(backoff(n, first=first, longest=math.inf)) for n in range(1, tries)]
            outcome = _failure_fields(result)
            reply = self._run("finish", **_lease_fields(lease), outcome=outcome, tries=tries, rests_ms=rests)
        return _read(Ending, reply) if reply else None

    def hand_back(self, lease: Lease) -> None:
        """Another attempt starts over."""
        self._run("give_back", **_lease_fields(lease), rest_ms=0, starts_over=True)

    def postpone(self, lease: Lease, seconds: float = 0) -> None:
        self._run("give_back", **_lease_fields(lease), rest_ms=_milliseconds(seconds), tier=lease.tier)

    def move(self, lease: Lease, pool: Pool) -> None:
        self._run("give_back", **_lease_fields(lease), rest_ms=0, pool=pool)

    def wait_for(self, lease: Lease, job: Job) -> None:
        """The work goes on once this job is done, and fails if it does."""
        needed = _job_fields(job) | {"id": FOR_OTHER_WORK + lease.work, "reported": None}
        self._run("wait_for", **_lease_fields(lease), job=needed)

    def decline(self, lease: Lease, holder_ids: Iterable[str]) -> bool:
        """Leave the work to these workers. False, with the lease kept, if they have all declined it."""
        return bool(self._run("decline", **_lease_fields(lease), holders=list(holder_ids)))

    def take_turn(self, job_id: str, lease: Lease | None, seconds: float) -> Turn | None:
        reply = self._run(
            "take_turn",
            id=job_id,
            lease=lease and lease.token,
            report_ms=_milliseconds(self._timings.report_seconds),
            turn_ms=_milliseconds(seconds),
        )
        return _read(Turn, reply) if reply else None

    def end_turn(self, turn: Turn, *, told: Told | None = None, resend_in: float | None = None) -> None:
        resend_ms = None if resend_in is None else _milliseconds(resend_in)
        self._run("end_turn", id=turn.job_id, told=told and asdict(told), resend_ms=resend_ms)

    def drop_turn(self, job_id: str) -> None:
        """End the turn that this process may have on the job."""
        self._run("end_turn", id=job_id)

    def close(self, job_id: str) -> None:
        self._run("close", id=job_id)

    def follow(self, job_ids: Iterable[str]) -> dict[str, JobStatus]:
        """Jobs that the board doesn't know are left out. An outcome that isn't reported stays for ten minutes."""
        return _read(dict[str, JobStatus], self._run("follow", ids=list(job_ids)) or {})

    def holds(self, job_id: str) -> bool:
        return job_id in self.follow([job_id])

    def overview(self) -> Overview:
        return _read(Overview, self._run("overview"))

    def sync_lock(self, action: Literal["add", "replace", "extend", "release"], token: str, seconds: float = 0) -> bool:
        return bool(self._run("sync_lock", action=action, token=token, hold_ms=_milliseconds(seconds)))

    def _run(self, script: str, /, **arguments: object) -> Any:
        """The script's result. Lua can't tell an empty list from an empty table, so both are left out."""
        request = json.dumps(_without_nulls({**arguments, **_CONSTANTS, **self._identity, "epoch": self.epoch}))
        called_at = time.monotonic()
        try:
            reply = json.loads(self._scripts[script](args=[request]), object_hook=_without_empties)
        except RedisError:
            outage = self._outage = self._outage or _Outage(called_at, time.monotonic())
            if called_at >= outage.noticed_at:
                outage.is_confirmed = True
            raise
        self.epoch, self._outage = reply["epoch"], None
        return reply.get("result")


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _read(record: type[T], reply: object) -> T:
    result: T = _adapter(record).validate_python(reply)
    return result


def _lease_fields(lease: Lease) -> dict[str, str]:
    return {"work": lease.work, "lease": lease.token}


def _outcome_fields(outcome: Outcome) -> dict[str, object]:
    text = _adapter(Outcome).dump_json(outcome).decode()
    return {"text": text, "state": outcome.state, "cause": outcome.cause, "error": outcome.error}


def _failure_fields(failure: Failure) -> dict[str, object]:
    return _outcome_fields(Outcome.failed(failure))


def _job_fields(job: Job) -> dict[str, object]:
    purpose = job.purpose
    flags = {
        "reported": purpose.is_reported,
        "speculative": purpose.is_speculative,
        "background": purpose.tier.is_background,
        "publishes": purpose.pipeline == "fetch",
    }
    fields: dict[str, object] = {name: 1 for name, is_set in flags.items() if is_set}
    fields |= {"id": job.id, "subject": job.subject, "work": job.work, "pool": purpose.pool, "kind": purpose.kind}
    fields |= {"purpose": purpose.name, "pipeline": purpose.pipeline, "by": purpose.by}
    # As text, since Lua would round a large position.
    fields |= {"tier": purpose.tier, "position": repr(job.position)}
    if limit := job.timeout_seconds:
        late = Failure(Cause.TIMEOUT, f"This took longer than the provider's time limit of {limit:g} seconds.")
        # Early enough that the singer reads our reason rather than lets.dj's.
        margin = min(5, limit / 4)
        fields |= {"timeout_ms": _milliseconds(limit - margin), "expiry": _failure_fields(late)}
    return fields


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _without_nulls(value: Any) -> Any:
    """Lua reads JSON's null as a value that is true."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _without_empties(table: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in table.items() if value != {}}


def _read_scripts() -> dict[str, str]:
    bodies = {path.name.removesuffix(".lua"): path.read_text() for path in (files(__package__) / "lua").iterdir()}
    common, ending = bodies.pop("common"), "return cjson.encode({result = main(), epoch = state.epoch})"
    return {name: f"{common}\nlocal function main()\n{body}\nend\n{ending}" for name, body in bodies.items()}
