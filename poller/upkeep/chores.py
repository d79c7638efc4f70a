"""Small duties that recur: having the owner's folders read, and storing the history."""

import time

from poller.lead import Lead
from roadie.library.collection import scan_job
from roadie.model.jobs import Job
from roadie.model.own_files import Disk
from roadie.services import Services

# In units of ROADIE_RETRY_SECONDS.
_BETWEEN_SCANS = 900
_AFTER_TROUBLE = 60  # A share may be mounted a little after Roadie starts.


class Scanning:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._job: Job | None = None
        self._due_at = 0.0
        self._away: set[Disk] = set()

    def step(self) -> None:
        services, now = self._services, time.monotonic()
        if self._job:
            if (status := services.board.follow([self._job.id]).get(self._job.id)) and not status.outcome:
                return
            report, self._job = services.collection.report(), None
            wait = _BETWEEN_SCANS if report and not report.troubles else _AFTER_TROUBLE
            self._due_at = now + wait * services.timings.retry_seconds
        away_before, self._away = self._away, services.disks_away()
        is_due = now >= self._due_at or self._away != away_before or not services.collection.has_report()
        if is_due and services.workers.with_collection():
            job = scan_job()
            services.submit([job])
            self._job = job


class Archiving:
    def __init__(self, services: Services, lead: Lead) -> None:
        self._services = services
        self._lead = lead
        self._restored_epoch: str | None = None

    def step(self) -> None:
        services, history = self._services, self._services.history
        if (epoch := services.board.epoch) != self._restored_epoch:
            services.last_used.restore({it.song: it.at for it in history.stored() if it.what == "played"})
            self._restored_epoch = epoch
        with self._lead.fence() as drafts:
            while self._lead.is_held() and history.archive(drafts):
                pass
