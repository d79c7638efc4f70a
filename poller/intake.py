"""Claims jobs from lets.dj and puts them on the board."""

import time

import structlog

from poller.claims import Claims, read_page
from poller.open_jobs import OpenJobs
from roadie.board import JobState
from roadie.host.tunnel.state import read_tunnel_state
from roadie.letsdj.announcement import Announcement, addition, announcement
from roadie.letsdj.client import PAGE_SIZE, LetsDjError
from roadie.letsdj.sync import store_announcement
from roadie.services import Services
from roadie.settings.groups import PollerSettings

log = structlog.get_logger()


class Intake:
    def __init__(self, services: Services, settings: PollerSettings) -> None:
        self._services = services
        self._settings = settings
        self._address = settings.base_url
        self._announced: Announcement | None = None
        self._unstored: Claims | None = None
        self.open_jobs = OpenJobs()
        self.polled_at: float | None = None

    def step(self) -> None:
        current = self._announcement()
        # This write comes first so that nothing is claimed while Redis is down.
        store_announcement(self._services.redis, current)
        self._store()
        try:
            self._announce(current)
            while self._poll() == PAGE_SIZE:
                pass
        except LetsDjError:
            return  # The client has logged it, and backs off.

    def unstored(self) -> dict[str, JobState]:
        """Jobs that were claimed or cancelled just as Redis went away."""
        if (claims := self._unstored) is None:
            return {}
        named = [*(job.id for job in claims.jobs), *claims.refused, *claims.cancelled]
        return {job_id: "ended" if job_id in claims.cancelled else "waiting" for job_id in named}

    def _announcement(self) -> Announcement | None:
        """None until a tunnel's address has answered. Fetches wait with their syncs until then."""
        if self._settings.tunnel and (tunnel := read_tunnel_state(self._services.redis)):
            self._address = tunnel.address or self._address
        return announcement(self._settings, self._address) if self._address else None

    def _announce(self, current: Announcement | None) -> None:
        """A refusal doesn't stop the polling: lets.dj may know us from before, and the sync is tried again later."""
        if current and current != self._announced:
            try:
                self._services.letsdj.sync(addition(current, []))
                log.info("announced to lets.dj", base_url=self._address)
            except LetsDjError:
                pass
            self._announced = current

    def _poll(self) -> int:
        page = self._services.letsdj.poll()
        self.polled_at = time.monotonic()
        # lets.dj names a cancelled job only once, so the page is kept until the board has it.
        self._unstored = read_page(page, self._settings)
        self._store()
        return len(page.jobs)

    def _store(self) -> None:
        if (claims := self._unstored) is None:
            return
        if claims.cancelled:
            self._services.board.cancel(claims.cancelled)
        if claims.jobs:
            # First, so that the news of a job's end can't come before the job.
            self.open_jobs.add(claims.jobs)
            self._services.submit(claims.jobs)
        if claims.refused:
            self._services.board.refuse(claims.refused)
        self._unstored = None
        for job in claims.jobs:
            log.info("job claimed", job=job.id, kind=job.kind, subject=job.subject)
        for job_id in claims.cancelled:
            log.info("job cancelled", job=job_id)
