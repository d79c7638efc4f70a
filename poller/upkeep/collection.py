"""Has a worker read the owner's folders: at start, now and then, and when Redis has lost the index."""

import time

from roadie.library.collection import scan_job
from roadie.model.jobs import Job, Kind
from roadie.services import Services

# In units of ROADIE_RETRY_SECONDS.
_BETWEEN_SCANS = 900
_AFTER_TROUBLE = 60  # A share may be mounted a little after Roadie starts.


class Scanning:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._job: Job | None = None
        self._due_at = 0.0

    def step(self) -> None:
        services, now = self._services, time.monotonic()
        if self._job:
            if (status := services.board.follow([self._job.id]).get(self._job.id)) and not status.outcome:
                return
            report, self._job = services.collection.report(), None
            wait = _BETWEEN_SCANS if report and not report.troubles else _AFTER_TROUBLE
            self._due_at = now + wait * services.timings.retry_seconds
        is_due = now >= self._due_at or not services.collection.has_report()
        if is_due and services.workers.have_collection(Kind.FETCH):
            job = scan_job()
            services.submit([job])
            self._job = job
