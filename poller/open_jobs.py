"""The jobs that this poller put on the board and that have no outcome yet, to put back if Redis loses them."""

import threading
from collections.abc import Iterable

from roadie.model.jobs import Job


class OpenJobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def add(self, jobs: Iterable[Job]) -> None:
        with self._lock:
            self._jobs |= {job.id: job for job in jobs}

    def forget(self, job_ids: Iterable[str]) -> None:
        with self._lock:
            for job_id in job_ids:
                self._jobs.pop(job_id, None)

    def all(self) -> list[Job]:
        """Oldest first."""
        with self._lock:
            return list(self._jobs.values())
