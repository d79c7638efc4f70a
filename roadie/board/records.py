"""What the board hands to those who work on it, and to those who watch it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Annotated, Literal

from pydantic import BeforeValidator, Json, PlainValidator

from roadie.model.failures import Cause
from roadie.model.jobs import Outcome, Phase, Progress, Told
from roadie.model.purposes import PURPOSES, Pool, Purpose, Tier

FOR_OTHER_WORK = "for-"
_Named = Annotated[Purpose, PlainValidator(PURPOSES.__getitem__)]


@dataclass(frozen=True)
class Holder:
    """A worker's process, which takes leases."""

    id: str
    worker: str
    machine: str
    """Containers that share a processor share this."""


@dataclass(frozen=True, kw_only=True)
class Lease:
    """The right to make one attempt at a piece of work."""

    work: str
    token: str
    purpose: _Named
    pool: Pool
    tier: Tier
    subject: str
    restarts: int
    """How often the room has been told that it starts over, also after it has merely given way."""
    failures: dict[Cause, int] = field(default_factory=dict)
    has_waited: bool
    """For other work that it needed."""
    waited_seconds: float
    job_ids: tuple[str, ...] = ()
    reported_ids: tuple[str, ...] = ()

    @property
    def is_only_for_other_work(self) -> bool:
        return all(job_id.startswith(FOR_OTHER_WORK) for job_id in self.job_ids)


class Demand(StrEnum):
    """What running work needs of the internet link, or of the processor."""

    PREPARING = auto()  # It will want the connection in a moment.
    DELAYED = auto()  # Slow to prepare, or told by YouTube to wait.
    WAITING = auto()  # At the gate, with nothing downloaded.
    TRANSFERRING = auto()  # Under way, though perhaps paused for more urgent work.
    LAGGING = auto()  # Under way, but stalled or crawling.
    COMPUTING = auto()  # Needs the processor for long, though perhaps paused for more urgent work.
    FINISHING = auto()  # Needs the processor for a few seconds.
    SYNCING = auto()  # Needs neither.


@dataclass(frozen=True, kw_only=True)
class Contender:
    work: str
    purpose: _Named
    tier: Tier
    position: float
    sequence: int
    demand: Demand
    machine: str
    silent_seconds: float
    could_take_next: bool
    """Its slot would suit `Standing.next`."""


@dataclass(frozen=True)
class Waiting:
    tier: Tier
    position: float
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Standing:
    """What a renewal shows: whom to report to, and who else wants a slot, the link or the processor."""

    reported_ids: tuple[str, ...] = ()
    running: tuple[Contender, ...]
    next: Waiting | None = None
    """The most urgent work of this pool that has no slot."""
    removal_waits: bool = False
    """For this work to end."""
    previews_rest: bool = False
    """They have had their share of the link beside a fetch."""
    max_transfers: int
    usual_rate: float
    """Bytes a second in the latest finished transfer, or 0 if that no longer says much."""


@dataclass(frozen=True, kw_only=True)
class Ending:
    retried: bool
    to_report: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Turn:
    """The sole right to send one report on a job."""

    job_id: str
    told: Told
    progress: Progress
    outcome: Json[Outcome] | None = None
    sends: int


@dataclass(frozen=True, kw_only=True)
class Sweep:
    due: tuple[str, ...] = ()
    """Jobs that need a report."""
    waiting: dict[str, float] = field(default_factory=dict)
    """Jobs that no worker holds, and the seconds for which each has been silent."""
    running: tuple[str, ...] = ()
    takeable: dict[Pool, int]


@dataclass(frozen=True, kw_only=True)
class JobStatus:
    is_running: bool = False
    outcome: Json[Outcome] | None = None
    phase: Phase | None = None
    percent: int | None = None


@dataclass(frozen=True, kw_only=True)
class Work:
    name: str
    purpose: _Named
    pool: Pool
    tier: Tier
    subject: str
    state: Literal["running", "waiting", "resting"]
    """Resting work waits out the pause before a retry, or was postponed."""
    seconds: float
    """Since it started, if it runs, or else since it was queued."""
    restarts: int
    failures: dict[Cause, int] = field(default_factory=dict)
    job_ids: tuple[str, ...]
    lease: str | None = None
    worker: str | None = None
    holder: str | None = None
    phase: Phase | None = None
    percent: int | None = None

    @property
    def tries(self) -> int:
        return sum(self.failures.values()) + 1


@dataclass(frozen=True)
class FailedJob:
    job_id: str
    kind: str
    subject: str
    cause: Cause
    error: str
    at: float


@dataclass(frozen=True, kw_only=True)
class Overview:
    """Times are seconds since the epoch, on Redis's clock."""

    now: float
    works: tuple[Work, ...] = ()
    """Running work, then each pool's queue in order, then resting work."""
    failures: tuple[Json[FailedJob], ...] = ()
    """The latest 50, newest first."""
    tally: dict[Annotated[tuple[str, ...], BeforeValidator(str.split)], int] = field(default_factory=dict)
    """Counts of ("job", kind, outcome, cause), ("retry", kind, cause) and ("expired", kind)."""
    unsent_outcomes: int
    polled_at: float | None = None
    party_at: float
    """When lets.dj last sent a job, or the board's birth if it hasn't."""

    @property
    def running(self) -> list[Work]:
        return [work for work in self.works if work.state == "running"]
