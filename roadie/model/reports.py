"""What a `working` report may say, given what the room has been told."""

from dataclasses import dataclass

from roadie.model.jobs import Phase, Progress

RETRYING = "retrying"
# `retrying` sits after `starting` and before the rest: once it is said, only `starting` is ruled out.
_ORDER: list[str | None] = [None, Phase.STARTING, RETRYING, *list(Phase)[1:]]


@dataclass(frozen=True)
class Told:
    """The last thing that lets.dj is known to have heard about a job."""

    restarts: int = 0
    phase: str | None = None
    percent: int | None = None
    forgotten: bool = False
    """Redis lost the job's history, so any phase might be a step backwards."""


@dataclass(frozen=True)
class Report:
    body: dict[str, object]
    told: Told
    """What the room knows once the report has arrived."""


BARE: dict[str, object] = {"state": "working"}


def next_report(told: Told, progress: Progress) -> Report:
    if told.forgotten:
        return Report(BARE, told)
    if progress.restarts != told.restarts:
        return Report({**BARE, "phase": RETRYING}, Told(progress.restarts, RETRYING))
    if progress.phase is None or _ORDER.index(progress.phase) < _ORDER.index(told.phase):
        return Report(BARE, told)
    body = {**BARE, "phase": str(progress.phase)}
    shown = told.percent if progress.phase == told.phase else None
    if progress.percent is not None:
        shown = body["percent"] = min(max(progress.percent, shown or 0), 100)
    return Report(body, Told(progress.restarts, progress.phase, shown))
