"""The cluster at one moment, as `roadie status` shows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from roadie.board.recent import Pace, Titles
from roadie.board.records import FailedJob, Overview, Work
from roadie.library.index import Index
from roadie.model import purposes
from roadie.model.failures import POLICIES
from roadie.model.purposes import Kind, Pool
from roadie.model.recipes import as_source, named_after, source_of
from roadie.model.tracks import Track
from roadie.monitoring.checks import CANT_PLAY, Checks, Topic
from roadie.monitoring.troubles import Finding
from roadie.monitoring.workers import Worker, Workers

_OF_LISTS = (purposes.LINE, purposes.PRELOAD)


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


class Status:
    def __init__(
        self, overview: Overview, pool: Workers, index: Index, titles: Titles, checks: Checks, pace: Pace
    ) -> None:
        self.overview = overview
        self.workers = pool.alive()
        self.abandoned = pool.abandoned(overview)
        self.queues = [_queue(it, overview.works, self.workers) for it in pool.pools()]
        self.library = index.totals()
        self._names = song_names(overview, index, titles)
        self.party, self.troubles = checks.summary()
        [[self.playback]] = checks.run(Topic.PLAYBACK).values()
        self.paused_seconds = round(pace.paused_seconds())
        self.last_poll_seconds_ago = None if overview.polled_at is None else self.seconds_since(overview.polled_at)

    def seconds_since(self, moment: float) -> int:
        return round(self.overview.now - moment)

    def name_of(self, kind: str, subject: str) -> str | None:
        return None if kind == Kind.SEARCH else self._names.get(subject)

    def for_json(self) -> dict[str, object]:
        return {
            "party": asdict(self.party),
            "playback": asdict(self.playback),
            "last_poll_seconds_ago": self.last_poll_seconds_ago,
            "paused_seconds": self.paused_seconds,
            "library_songs": self.library.songs,
            "library_bytes": self.library.size_bytes,
            "workers": [self._worker(it) for it in self.workers],
            "queues": [asdict(it) for it in self.queues],
            "running": [self._running(it) for it in self.overview.running],
            "failures": [self._failure(it) for it in self.overview.failures],
            "troubles": [asdict(it) for it in self.troubles],
        }

    def _worker(self, worker: Worker) -> dict[str, object]:
        return {
            "name": worker.name,
            "kind": worker.pool,
            "busy_slots": worker.busy_slots(self.overview),
            "free_slots": worker.free_slots(self.overview),
            "ytdlp_version": worker.ytdlp_version or None,
        }

    def _running(self, work: Work) -> dict[str, object]:
        return {
            "kind": work.purpose.kind,
            "subject": work.subject,
            "name": self.name_of(work.purpose.kind, work.subject),
            "job_ids": work.job_ids,
            "is_preload": work.purpose in _OF_LISTS,
            "purpose": work.purpose.name,
            "worker": work.worker,
            "phase": work.phase,
            "percent": work.percent,
            "seconds": round(work.seconds),
            "restarts": work.restarts,
            "tries": work.tries,
            "is_abandoned": work in self.abandoned,
        }

    def _failure(self, job: FailedJob) -> dict[str, object]:
        return {
            "job_id": job.job_id,
            "kind": job.kind,
            "subject": job.subject,
            "name": self.name_of(job.kind, job.subject),
            "cause": job.cause,
            "error": job.error,
            "remedy": POLICIES[job.cause].remedy,
            "seconds_ago": self.seconds_since(job.at),
        }


def left_unsaid(answer: Finding, troubles: Sequence[Finding]) -> list[Finding]:
    """The troubles to show below the first line, which names some itself."""
    return [it for it in troubles if it.text.removeprefix(CANT_PLAY) not in answer.text]


def _queue(pool: Pool, works: Sequence[Work], workers: Sequence[Worker]) -> Queue:
    queued = [work for work in works if work.pool is pool and work.state != "running"]
    waits = [round(work.seconds) for work in queued if not work.tier.is_background]
    others = Counter(work.purpose.name for work in queued if work.tier.is_background)
    preloads = sum(others.pop(it.name, 0) for it in _OF_LISTS)
    count = sum(worker.pool is pool for worker in workers)
    return Queue(pool, count, len(waits), preloads, dict(others), max(waits, default=None))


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
