"""Keeps the request line going: waits for storage and for the seat, starts shifts, and says how things stand."""

import threading
import time

import structlog

from poller.forum.discourse.backoff import Backoff
from poller.forum.discourse.client import ForumClient
from poller.forum.discourse.credentials import Credentials
from poller.forum.discourse.errors import ForumError, ForumRefused
from poller.forum.threads import Shift
from poller.lead import Seat
from roadie.base.logs import redact
from roadie.model.failures import Failure
from roadie.monitoring.forum_status import ForumState, write_forum_status
from roadie.preloads.batches import UnreadableBatch
from roadie.services import Services
from roadie.settings.groups import ForumSettings

log = structlog.get_logger()


def connect(url: str, settings: ForumSettings, stop: threading.Event) -> ForumClient:
    credentials = Credentials(settings.forum_api_key.get_secret_value(), settings.forum_username)
    return ForumClient.over_http(url, credentials, stop)


class ForumRole:
    def __init__(self, services: Services, url: str, settings: ForumSettings, backfill_from: int | None) -> None:
        self._services = services
        self._settings = settings
        self._backfill_from = backfill_from
        self._shift_over = threading.Event()
        # One client for all shifts, since it keeps count of the key's quota.
        self._client = connect(url, settings, self._shift_over)
        self._seat = Seat(services.storage.forum, services.timings.lease_seconds, urgent=bool(backfill_from))
        self._shift: Shift | None = None
        self._stands_by = False
        self._refusal: str | None = None
        self._breakage: str | None = None
        self._position: int | None = None
        self._backoff = Backoff()
        self._not_before = 0.0

    def step(self) -> None:
        try:
            self._services.storage.require_mounted()
            may_stay = self._seat.renew()
            is_seated = may_stay and self._seat.is_held()
        except (Failure, OSError) as error:
            self.leave()
            self._stands_by = False
            self._note_breakage(error)
            return
        if not may_stay:
            self.leave()
        elif not is_seated or self._shift_over.is_set():
            self._end_shift()
        if not is_seated and not self._stands_by:
            log.info("Standing by, since another process has claimed the forum")
        self._stands_by = not is_seated
        if is_seated and not self._shift and not self._refusal and time.monotonic() >= self._not_before:
            self._start_shift()

    def leave(self) -> None:
        self._end_shift()
        self._seat.leave()

    def publish_status(self) -> None:
        """One that stands by leaves the status to the seat's holder."""
        if not self._stands_by and (status := self._status()):
            write_forum_status(self._services.redis, status[0], redact(status[1]), self._position)

    def _status(self) -> tuple[ForumState, str] | None:
        if self._refusal:
            return "refused", self._refusal
        shift = self._shift
        if shift and shift.follower and not shift.error:
            if shift.follower.position is not None:
                self._position = shift.follower.position
            if trouble := shift.follower.trouble:
                return "backing_off", trouble
            if shift.follower.position is not None or not self._breakage:
                self._breakage = None
                return "following", f"Backfilling from post {shift.backfill_from}." if shift.backfill_from else ""
        return ("broken", self._breakage) if self._breakage else None

    def _start_shift(self) -> None:
        log.info("Following the forum", url=self._client.url)
        self._shift = Shift(
            self._services, self._settings, self._client, self._seat, self._shift_over, self._backfill_from
        )

    def _end_shift(self) -> None:
        if not (shift := self._shift):
            return
        shift.end()
        self._shift, self._backfill_from = None, shift.backfill_from
        if isinstance(shift.error, ForumRefused):
            self._refusal = f"{shift.error} Roadie won't ask again until the forum role is restarted."
            log.error("The forum refused the bot", cause=self._refusal)
        elif shift.error:
            self._note_breakage(shift.error)
            self._not_before = time.monotonic() + self._backoff.next_delay() * self._services.timings.retry_seconds
        else:
            self._backoff.reset()

    def _note_breakage(self, error: Exception) -> None:
        if isinstance(error, OSError):
            error = Failure.of_disk(error)
        is_expected = isinstance(error, Failure | ForumError | UnreadableBatch)
        breakage = f"{error} {error.policy.remedy}" if isinstance(error, Failure) else str(error) or repr(error)
        if breakage != self._breakage:
            log.error("Can't take requests from the forum", cause=breakage, exc_info=None if is_expected else error)
        self._breakage = breakage
