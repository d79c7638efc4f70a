"""The whole board at one moment, for status, metrics and the console."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Json

from roadie.model.failures import Cause
from roadie.model.jobs import IDLE_RANK, PREFETCH_RANK, PRELOAD_RANK, Kind, Phase


@dataclass(frozen=True)
class Work:
    name: str
    kind: Kind
    subject: str
    state: Literal["running", "waiting", "resting"]
    """Resting work waits out the pause before a retry, or was postponed."""
    rank: float
    seconds: float
    """Since it started, if it runs, or else since it was queued."""
    restarts: int
    job_ids: tuple[str, ...]
    lease: str | None = None
    worker: str | None = None
    phase: Phase | None = None
    percent: int | None = None

    @property
    def is_preload(self) -> bool:
        return self.rank >= PRELOAD_RANK

    @property
    def purpose(self) -> str:
        """Its kind, in the owner's words."""
        named = {PREFETCH_RANK: "prefetch", IDLE_RANK: "scan", PRELOAD_RANK: "preload"}
        return next((name for rank, name in named.items() if self.rank >= rank), self.kind)


@dataclass(frozen=True)
class FailedJob:
    job_id: str
    kind: str
    subject: str
    cause: Cause
    error: str
    at: float


@dataclass(frozen=True, kw_only=True)
class Pace:
    """Of the videos that preloads may ask YouTube for."""

    per_hour: int | None = None
    """Unknown until a poller has run."""
    free: int = 0
    seconds_until_more: float = 0


@dataclass(frozen=True, kw_only=True)
class Overview:
    """Times are seconds since the epoch, on Redis's clock."""

    now: float
    works: tuple[Work, ...] = ()
    """Running work, then each kind's queue in order, then resting work."""
    failures: tuple[Json[FailedJob], ...] = ()
    """The latest 50, newest first."""
    tally: dict[Annotated[tuple[str, ...], BeforeValidator(str.split)], int] = field(default_factory=dict)
    """Counts of ("job", kind, outcome, cause), ("retry", kind, cause) and ("expired", kind)."""
    unsent_outcomes: int
    polled_at: float | None = None
    party_at: float
    """When lets.dj last sent a job, or the board's birth if it hasn't."""
    pace: Pace = Pace()
    paused_seconds: float
    """How much longer previews and preloads are paused."""

    @property
    def running(self) -> list[Work]:
        return [work for work in self.works if work.state == "running"]
