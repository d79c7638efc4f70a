"""The whole board at one moment, for status, metrics and the console."""

import json
from dataclasses import dataclass
from typing import Any, Literal, Self

from roadie.model.failures import Cause
from roadie.model.jobs import PRELOAD_RANK, Kind, Phase


@dataclass(frozen=True)
class Work:
    name: str
    kind: Kind
    subject: str
    state: Literal["running", "waiting", "resting"]
    """Resting work waits out the pause before a retry."""
    rank: float
    seconds: float
    """Since it started, if it runs, or else since it was queued."""
    restarts: int
    job_ids: tuple[str, ...]
    lease: str | None
    worker: str | None
    phase: Phase | None
    percent: int | None

    @property
    def is_preload(self) -> bool:
        return self.rank >= PRELOAD_RANK


@dataclass(frozen=True)
class FailedJob:
    job_id: str
    kind: str
    subject: str
    cause: Cause
    error: str
    at: float


@dataclass(frozen=True)
class Overview:
    """Times are seconds since the epoch, on Redis's clock."""

    now: float
    works: tuple[Work, ...]
    """Running work, then each kind's queue in order, then resting work."""
    failures: tuple[FailedJob, ...]
    """The latest 50, newest first."""
    tally: dict[tuple[str, ...], int]
    """Counts of ("job", kind, outcome, cause), ("retry", kind, cause) and ("expired", kind)."""
    unsent_outcomes: int
    polled_at: float | None
    party_at: float
    """When lets.dj last sent a job, or the board's birth if it hasn't."""
    paused_seconds: float
    """How much longer previews and preloads are paused."""

    @classmethod
    def of(cls, reply: dict[str, Any]) -> Self:
        return cls(
            now=reply["now"] / 1000,
            works=tuple(map(_work, reply["works"])),
            failures=tuple(_failed_job(json.loads(text)) for text in reply["failures"]),
            tally={tuple(name.split()): int(count) for name, count in reply["tally"].items()},
            unsent_outcomes=reply["unsent_outcomes"],
            polled_at=reply["polled_at"] / 1000 if "polled_at" in reply else None,
            party_at=reply["party_at"] / 1000,
            paused_seconds=reply["paused_ms"] / 1000,
        )


def _work(fields: dict[str, Any]) -> Work:
    return Work(
        name=fields["name"],
        kind=Kind(fields["kind"]),
        subject=fields["subject"],
        state=fields["state"],
        rank=float(fields["rank"]),
        seconds=fields["for_ms"] / 1000,
        restarts=fields["restarts"],
        job_ids=tuple(fields["job_ids"]),
        lease=fields.get("lease"),
        worker=fields.get("worker"),
        phase=Phase(fields["phase"]) if "phase" in fields else None,
        percent=fields.get("percent"),
    )


def _failed_job(fields: dict[str, Any]) -> FailedJob:
    fields.update(cause=Cause(fields["cause"]), at=fields["at"] / 1000)
    return FailedJob(**fields)
