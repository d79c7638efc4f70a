"""What the board hands to those who work on it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from pydantic import Json

from roadie.model.jobs import PREFETCH_RANK, PRELOAD_RANK, Kind, Outcome, Phase, Progress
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
