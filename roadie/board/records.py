"""What the board hands to those who work on it, and to those who watch it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Annotated, Literal

from pydantic import BeforeValidator, Json

from roadie.model.failures import Cause
from roadie.model.jobs import IDLE_RANK, PREFETCH_RANK, PRELOAD_RANK, Kind, Outcome, Phase, Progress
from roadie.model.reports import Told


@dataclass(frozen=True, kw_only=True)
class Lease:
    """The right to make one attempt at a piece of work."""

    work: str
    token: str
    kind: Kind
    subject: str
    restarts: int
    rank: float
    is_paused: bool
    """Speculative work was paused when the lease began."""
    waited_seconds: float
    job_ids: tuple[str, ...] = ()
    reported_ids: tuple[str, ...] = ()
    """Those of the jobs that came from lets.dj."""

    @property
    def is_preload(self) -> bool:
        return self.rank >= PRELOAD_RANK

    @property
    def is_prefetch(self) -> bool:
        return self.rank >= PREFETCH_RANK


class Demand(StrEnum):
    """What running work needs of the internet link, or of the processor."""

    PREPARING = auto()  # It will want the connection in a moment.
    WAITING = auto()  # At the gate, with nothing downloaded.
    TRANSFERRING = auto()  # Under way, though perhaps paused for more urgent work.
    LAGGING = auto()  # Under way, but stalled or crawling.
    DELAYED = auto()  # Slow to prepare, or told by YouTube to wait.
    COMPUTING = auto()  # Needs the processor instead, though perhaps paused for more urgent work.
    FINISHED = auto()  # Its bytes are in.


@dataclass(frozen=True, kw_only=True)
class Contender:
    work: str
    kind: Kind
    host: str
    rank: float
    sequence: int
    demand: Demand
    silent_seconds: float
    could_take_next: bool
    """Its slot would suit the work that `Standing.next_rank` is of."""


@dataclass(frozen=True, kw_only=True)
class Standing:
    """What a renewal shows: whom to report to, and who else wants a slot, the link or the processor."""

    reported_ids: tuple[str, ...] = ()
    running: tuple[Contender, ...]
    next_rank: float | None = None
    """Of the most urgent work of this kind that has no slot."""
    next_waited_seconds: float = 0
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
    takeable: dict[Kind, int]


@dataclass(frozen=True, kw_only=True)
class JobStatus:
    is_running: bool = False
    outcome: Json[Outcome] | None = None
    phase: Phase | None = None
    percent: int | None = None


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
