"""A job as lets.dj sees it, with all that has happened to it. Times are `time.monotonic()`."""

import math
import threading
import time
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, TypeGuard

Json = dict[str, Any]
Status = Literal["waiting", "claimed", "done", "failed", "cancelled", "timed out"]
Via = Literal["any", "poll", "report", "404"]

KINDS = ("fetch", "search", "preview")


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


@dataclass(frozen=True)
class Report:
    body: Json
    at: float
    track_was_synced: bool = False

    @property
    def is_outcome(self) -> bool:
        return self.body["state"] in ("done", "failed")


@dataclass(eq=False)
class Job:
    """A live record: it changes as the provider works."""

    id: str
    payload: Json
    """What a poll hands out."""
    room: str | None = None
    person: str | None = None
    created_at: float = field(default_factory=time.monotonic)
    status: Status = "waiting"
    ended_at: float | None = None
    reports: list[Report] = field(default_factory=list)
    repeats: int = 0
    """Identical repeats of the outcome, which a lost answer forces. They are not in `reports`."""
    handed_out_at: list[float] = field(default_factory=list)
    is_due_again: bool = False
    cancel_via: Via = "any"
    told_at: list[float] = field(default_factory=list)
    """Each time that the provider was told to stop."""
    _ended: threading.Event = field(default_factory=threading.Event, repr=False)

    def __str__(self) -> str:
        subject = self.payload.get("externalId", self.payload.get("term"))
        return f"{self.kind} {self.id} ({subject!r:.60})"

    @property
    def kind(self) -> str:
        return str(self.payload.get("kind"))

    @property
    def rank(self) -> tuple[int, float]:
        """Its place in a poll. Among equals the oldest goes first."""
        position = self.payload.get("position")
        return (
            KINDS.index(self.kind) if self.kind in KINDS else len(KINDS),
            position if self.kind == "fetch" and is_number(position) else math.inf,
        )

    @property
    def handouts(self) -> int:
        return len(self.handed_out_at)

    @property
    def claimed_at(self) -> float | None:
        return self.handed_out_at[0] if self.handed_out_at else None

    @property
    def heard_at(self) -> float:
        return max([self.created_at, *self.handed_out_at[-1:], *(report.at for report in self.reports[-1:])])

    @property
    def is_abandoned(self) -> bool:
        return self.status in ("cancelled", "timed out")

    @property
    def phases(self) -> list[str]:
        """The phases reported, with runs of one phase shown once."""
        return [phase for phase, _ in groupby(each.body["phase"] for each in self.reports if "phase" in each.body)]

    @property
    def outcome(self) -> Json | None:
        return next((report.body for report in self.reports if report.is_outcome), None)

    def end(self, status: Status, now: float) -> None:
        if self.ended_at is None:
            self.status, self.ended_at = status, now
            self._ended.set()

    def wait(self, timeout: float) -> Json:
        """The outcome. Raises TimeoutError if none comes in time, or as soon as nobody waits for one."""
        self._ended.wait(timeout)
        if self.outcome is None:
            last = self.reports[-1].body if self.reports else None
            raise TimeoutError(
                f"{self} has no outcome within {timeout:g} s. Status: {self.status}; handouts: {self.handouts}; "
                f"reports: {len(self.reports)}; phases: {self.phases}; last report: {last}"
            )
        return self.outcome
