"""What lets.dj remembers about one provider, and its answers to the provider's three calls."""

import json
import threading
import time
from dataclasses import dataclass, field
from typing import Self

from sandbox.letsdj import rules
from sandbox.letsdj.jobs import Job, Json, Report
from sandbox.letsdj.limits import Limits
from sandbox.letsdj.rules import Violation

DEFAULT_MAX_JOBS = 4


@dataclass(frozen=True)
class Answer:
    status: int
    text: str
    content_type: str = "application/json"
    retry_after: int | None = None

    @classmethod
    def of(cls, status: int, **body: object) -> Self:
        return cls(status, json.dumps(body))


@dataclass(frozen=True)
class Poll:
    at: float
    max: int
    job_ids: list[str]
    cancelled: list[str]


@dataclass(eq=False)
class Records:
    token: str
    quiet_seconds: float
    allow_replacement: bool = False
    """Whether a sync without `final: false` is expected."""
    allow_changes: bool = False
    """Whether the announcement may differ from one sync to the next."""
    jobs: dict[str, Job] = field(default_factory=dict)
    polls: list[Poll] = field(default_factory=list)
    syncs: list[Json] = field(default_factory=list)
    tracks: dict[str, Json] = field(default_factory=dict)
    announcement: Json | None = None
    """The last sync's addresses, media token, capabilities and limits."""
    bad_requests: list[Violation] = field(default_factory=list)
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def limits(self) -> Limits:
        return Limits.read((self.announcement or {}).get("limits"))

    @property
    def pending(self) -> list[Job]:
        with self.lock:
            return [job for job in self.jobs.values() if job.ended_at is None]

    def give_up_on_overdue(self) -> None:
        with self.lock:
            now, limits = time.monotonic(), self.limits
            for job in self.pending:
                if limits.is_overdue(job, now):
                    job.end("timed out", now)

    def answer_poll(self, asked: str | None) -> Answer:
        count = min(int(asked), rules.MAX_JOBS) if asked and asked.isdecimal() and int(asked) else DEFAULT_MAX_JOBS
        with self.lock:
            now = time.monotonic()
            self.bad_requests += rules.check_max(asked)
            due = [job for job in self.jobs.values() if self._is_due(job, now) and self._is_able(job.kind)]
            handed = sorted(due, key=lambda job: job.rank)[:count]
            for job in handed:
                job.handed_out_at.append(now)
                job.is_due_again = False
                if job.status == "waiting":
                    job.status = "claimed"
            untold = [job for job in self.jobs.values() if job.is_abandoned and job.handouts and not job.told_at]
            cancelled = [job.id for job in untold if job.cancel_via in ("any", "poll")]
            for job_id in cancelled:
                self.jobs[job_id].told_at.append(now)
            self.polls.append(Poll(now, count, [job.id for job in handed], cancelled))
        return Answer.of(200, jobs=[job.payload for job in handed], cancelled=cancelled)

    def answer_report(self, job_id: str, body: Json, arrived_at: float) -> Answer:
        with self.lock:
            job = self.jobs.get(job_id)
            if job is None or not job.handouts:
                return Answer.of(404, error="no such job")
            if broken := list(rules.check_state(body)):
                self.bad_requests += broken
                return Answer.of(400, error="state must be working, done or failed")
            if body == job.outcome:
                job.repeats += 1
            else:
                job.reports.append(Report(body, arrived_at, str(job.payload.get("externalId")) in self.tracks))
                if body["state"] != "working":
                    job.end(body["state"], arrived_at)
            if not job.is_abandoned or job.cancel_via == "poll":
                return Answer.of(200, ok=True, cancelled=False)
            job.told_at.append(time.monotonic())
            if job.cancel_via == "404":
                return Answer.of(404, error="no such job")
            return Answer.of(200, ok=True, cancelled=True)

    def answer_sync(self, body: object) -> Answer:
        with self.lock:
            tracks = body.get("tracks", []) if isinstance(body, dict) else None
            if not (isinstance(body, dict) and isinstance(tracks, list) and all(map(rules.is_choosable, tracks))):
                self.bad_requests.append(Violation("bad sync", "it is no object, or a track lacks an id or a title"))
                return Answer.of(400, error="every track needs an externalId and a title")
            self.bad_requests += rules.check_sync(
                body,
                self.announcement,
                self.token,
                allow_replacement=self.allow_replacement,
                allow_changes=self.allow_changes,
            )
            kept = self.tracks if body.get("final") is False else {}
            self.tracks = kept | {track["externalId"]: track for track in tracks}
            self.announcement = {name: body[name] for name in rules.ANNOUNCED if name in body}
            self.syncs.append(body)
        return Answer.of(200, ok=True)

    def _is_due(self, job: Job, now: float) -> bool:
        has_gone_quiet = job.status == "claimed" and now - job.heard_at >= self.quiet_seconds
        return job.status == "waiting" or has_gone_quiet or job.is_due_again

    def _is_able(self, kind: str) -> bool:
        able = (self.announcement or {}).get("capabilities")
        needed = ("canSearchRemotely", "canPreview") if kind == "preview" else ("canSearchRemotely",)
        return isinstance(able, dict) and all(able.get(name) is True for name in needed)
