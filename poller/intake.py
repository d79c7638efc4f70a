"""Claims jobs from lets.dj, and puts them on the board or refuses them."""

import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import structlog

from roadie.board.recent import JobState
from roadie.host.tunnel import TUNNEL
from roadie.letsdj.announcement import ANNOUNCED, Announcement, addition, announcement
from roadie.letsdj.client import PAGE_SIZE, LetsDjError, Page
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, check_subject
from roadie.model.purposes import Kind
from roadie.services import Services
from roadie.settings.groups import PollerSettings

log = structlog.get_logger()

_MAX_ID_LENGTH = 512


@dataclass(frozen=True)
class Claims:
    jobs: list[Job]
    refused: dict[str, Failure]
    cancelled: list[str]


def read_page(page: Page, settings: PollerSettings) -> Claims:
    claims = Claims([], {}, [job_id for job_id in page.cancelled if _is_usable_id(job_id)])
    for raw in page.jobs:
        if not isinstance(raw, dict) or type(raw.get("id")) not in (str, int) or not _is_usable_id(str(raw["id"])):
            log.warning("ignoring a job without a usable id, as it can't be reported on")
            continue
        job_id = str(raw["id"])
        try:
            claims.jobs.append(_job(job_id, raw, settings))
        except Failure as failure:
            claims.refused[job_id] = failure
    return claims


def _is_usable_id(job_id: str) -> bool:
    return 0 < len(job_id) <= _MAX_ID_LENGTH and job_id.isprintable()


def _job(job_id: str, raw: dict[str, object], settings: PollerSettings) -> Job:
    match raw.get("kind"):
        case Kind.FETCH:
            song = check_subject(Kind.FETCH, raw.get("externalId"))
            return Job(purposes.FETCH, song, _position(raw.get("position")), job_id, settings.fetch_timeout_seconds)
        case Kind.PREVIEW:
            song = check_subject(Kind.PREVIEW, raw.get("externalId"))
            return Job(purposes.PREVIEW, song, 0, job_id, settings.preview_timeout_seconds)
        case Kind.SEARCH:
            term = check_subject(Kind.SEARCH, raw.get("term"))
            return Job(purposes.SEARCH, term, 0, job_id, settings.search_timeout_seconds)
        case unknown:
            raise Failure(Cause.BAD_REQUEST, f"This provider doesn't know jobs of the kind {ascii(unknown)[:40]}.")


def _position(given: object) -> float:
    """A song without one goes last."""
    if given is None:
        return sys.float_info.max
    if isinstance(given, bool) or not isinstance(given, int | float) or given != given:
        raise Failure(Cause.BAD_REQUEST, "The song's position in the queue is not a number.")
    return float(max(-sys.float_info.max, min(given, sys.float_info.max)))


class OpenJobs:
    """Those that this poller put on the board and that have no outcome yet, to put back if Redis loses them."""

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
        ANNOUNCED.write(self._services.redis, current)
        self._store()
        with suppress(LetsDjError):  # The client has logged it, and backs off.
            self._announce(current)
            while self._poll() == PAGE_SIZE:
                pass

    def unstored(self) -> dict[str, JobState]:
        """Jobs that were claimed or cancelled just as Redis went away."""
        if (claims := self._unstored) is None:
            return {}
        named = [*(job.id for job in claims.jobs), *claims.refused, *claims.cancelled]
        return {job_id: "ended" if job_id in claims.cancelled else "waiting" for job_id in named}

    def _announcement(self) -> Announcement | None:
        """None until a tunnel's address has answered. Fetches wait with their syncs until then."""
        if self._settings.tunnel and (tunnel := TUNNEL.read(self._services.redis)):
            self._address = tunnel.address
        return announcement(self._settings, self._address) if self._address else None

    def _announce(self, current: Announcement | None) -> None:
        """A refusal doesn't stop the polling: lets.dj may know us from before, and the sync is tried again later."""
        if current and current != self._announced:
            with suppress(LetsDjError):
                self._services.letsdj.sync(addition(current, []))
                log.info("announced to lets.dj", base_url=self._address)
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
            log.info("job claimed", job=job.id, kind=job.purpose.kind, subject=job.subject)
        for job_id in claims.cancelled:
            log.info("job cancelled", job=job_id)
