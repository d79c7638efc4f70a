"""The cluster at one moment, as `roadie status` shows it. The fields are the keys of `--json`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from roadie.board.recent import Pace, Titles
from roadie.board.records import Overview, Work
from roadie.library.index import Index
from roadie.model import purposes
from roadie.model.failures import POLICIES, Cause
from roadie.model.jobs import Phase
from roadie.model.purposes import Kind, Pool
from roadie.model.recipes import as_source, named_after, source_of
from roadie.model.tracks import Track
from roadie.monitoring.checks import CANT_PLAY, Checks, Topic
from roadie.monitoring.troubles import Finding
from roadie.monitoring.workers import Worker, Workers

_OF_LISTS = (purposes.LINE, purposes.PRELOAD)


@dataclass(frozen=True)
class WorkerStatus:
    name: str
    kind: Pool
    busy_slots: int
    free_slots: int
    ytdlp_version: str | None


@dataclass(frozen=True)
class Queue:
    kind: Pool
    workers: int
    waiting: int
    preloads: int
    """Counted apart, since nobody at a party waits for them."""
    others: dict[str, int]
    """The rest of what nobody waits for, by its purpose."""
    longest_wait_seconds: int | None


@dataclass(frozen=True)
class Running:
    kind: Kind
    subject: str
    name: str | None
    job_ids: tuple[str, ...]
    is_preload: bool
    purpose: str
    worker: str | None
    phase: Phase | None
    percent: int | None
    seconds: int
    restarts: int
    tries: int
    is_abandoned: bool
    """Its worker is gone, and no poller has taken it back."""


@dataclass(frozen=True)
class RecentFailure:
    job_id: str
    kind: str
    subject: str
    name: str | None
    cause: Cause
    error: str
    remedy: str
    seconds_ago: int


@dataclass(frozen=True)
class Status:
    party: Finding
    """Whether a guest can search, queue and play."""
    playback: Finding
    """Whether a guest can play."""
    last_poll_seconds_ago: int | None
    paused_seconds: int
    library_songs: int
    library_bytes: int
    workers: tuple[WorkerStatus, ...]
    queues: tuple[Queue, ...]
    running: tuple[Running, ...]
    failures: tuple[RecentFailure, ...]
    troubles: tuple[Finding, ...]

    @classmethod
    def read(cls, overview: Overview, pool: Workers, index: Index, titles: Titles, checks: Checks, pace: Pace) -> Self:
        workers, abandoned, library = pool.alive(), pool.abandoned(overview), index.totals()
        names, (party, troubles) = song_names(overview, index, titles), checks.summary()
        [[playback]] = checks.run(Topic.PLAYBACK).values()
        return cls(
            party=party,
            playback=playback,
            last_poll_seconds_ago=None if overview.polled_at is None else round(overview.now - overview.polled_at),
            paused_seconds=round(pace.paused_seconds()),
            library_songs=library.songs,
            library_bytes=library.size_bytes,
            workers=tuple(_worker(worker, worker.busy_slots(overview)) for worker in workers),
            queues=tuple(_queue(it, overview.works, workers) for it in Pool),
            running=tuple(_running(work, names, is_abandoned=work in abandoned) for work in overview.running),
            failures=_failures(overview, names),
            troubles=tuple(troubles),
        )


def left_unsaid(answer: Finding, troubles: Sequence[Finding]) -> list[Finding]:
    """The troubles to show below the first line, which names some itself."""
    return [it for it in troubles if it.text.removeprefix(CANT_PLAY) not in answer.text]


def _worker(worker: Worker, busy: int) -> WorkerStatus:
    return WorkerStatus(worker.name, worker.pool, busy, worker.slots - busy, worker.ytdlp_version or None)


def _queue(pool: Pool, works: Sequence[Work], workers: Sequence[Worker]) -> Queue:
    queued = [work for work in works if work.pool is pool and work.state != "running"]
    waits = [round(work.seconds) for work in queued if not work.tier.is_background]
    others = Counter(work.purpose.name for work in queued if work.tier.is_background)
    preloads = sum(others.pop(it.name, 0) for it in _OF_LISTS)
    count = sum(worker.pool is pool for worker in workers)
    return Queue(pool, count, len(waits), preloads, dict(others), max(waits, default=None))


def _running(work: Work, names: Mapping[str, str], *, is_abandoned: bool) -> Running:
    return Running(
        kind=work.purpose.kind,
        subject=work.subject,
        name=None if work.purpose.kind is Kind.SEARCH else names.get(work.subject),
        job_ids=work.job_ids,
        is_preload=work.purpose in _OF_LISTS,
        purpose=work.purpose.name,
        worker=work.worker,
        phase=work.phase,
        percent=work.percent,
        seconds=round(work.seconds),
        restarts=work.restarts,
        tries=work.tries,
        is_abandoned=is_abandoned,
    )


def _failures(overview: Overview, names: Mapping[str, str]) -> tuple[RecentFailure, ...]:
    return tuple(
        RecentFailure(
            job_id=job.job_id,
            kind=job.kind,
            subject=job.subject,
            name=None if job.kind == Kind.SEARCH else names.get(job.subject),
            cause=job.cause,
            error=job.error,
            remedy=POLICIES[job.cause].remedy,
            seconds_ago=round(overview.now - job.at),
        )
        for job in overview.failures
    )


def song_names(overview: Overview, index: Index, titles: Titles) -> dict[str, str]:
    """The library's name comes first, since the owner may have corrected it."""
    subjects = {work.subject for work in overview.works} | {job.subject for job in overview.failures}
    wanted = [*subjects, *map(source_of, subjects)]
    listed, found = index.get(wanted), titles.get(wanted)
    names = {}
    for subject in subjects:
        for tracks in (found, listed):
            if source := tracks.get(subject) or tracks.get(source_of(subject)):
                names[subject] = named_after(as_source(source), Track(subject, "")).name
    return names
