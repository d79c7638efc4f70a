"""Keeps the forum followed: waits for storage and for the lead, runs the threads, and says how things stand."""

import threading
import time
from collections.abc import Callable

import structlog

from poller.forum.discourse.client import ForumClient
from poller.forum.discourse.cursor import Post
from poller.forum.discourse.follower import Follower, Verdict
from poller.forum.discourse.pacing import Stopped, retry_delay
from poller.forum.discourse.transport import Credentials, ForumRefused, NowhereToStop
from poller.forum.requests.intake import Intake
from poller.forum.requests.records import Records
from poller.forum.requests.replier import Replier
from poller.lead import Lead
from roadie.base.connection import redis_time
from roadie.base.logs import redact
from roadie.model.failures import Failure
from roadie.monitoring.health import FORUM_STATUS, ForumState, ForumStatus
from roadie.monitoring.troubles import TROUBLES, explain
from roadie.services import Services
from roadie.settings.groups import ForumSettings

log = structlog.get_logger()


class Threads:
    """They end when `over` is set, by the caller or by an error. `client` must stop on the same event."""

    def __init__(
        self,
        services: Services,
        settings: ForumSettings,
        client: ForumClient,
        lead: Lead,
        over: threading.Event,
        backfill_from: int | None,
    ) -> None:
        self._services = services
        self._settings = settings
        self._client = client
        self._lead = lead
        self._over = over
        self._threads: list[threading.Thread] = []
        self.backfill_from = backfill_from  # None once it is done.
        self.follower: Follower | None = None
        self.error: Exception | None = None
        over.clear()
        self._start(self._follow)

    def end(self) -> None:
        self._over.set()
        for thread in self._threads:
            thread.join()

    def _start(self, duty: Callable[[], None]) -> None:
        def run() -> None:
            try:
                duty()
            except Stopped:
                pass
            except Exception as error:
                self.error = self.error or error
            self._over.set()

        self._threads.append(threading.Thread(target=run, name="forum", daemon=True))
        self._threads[-1].start()

    def _follow(self) -> None:
        services, settings = self._services, self._settings
        records = Records(services.storage.forum / "requests")
        intake = Intake(settings, records, services.preloads, services.counters)

        def handle(post: Post) -> Verdict:
            self._require_lead()
            return intake.handle(post)

        if settings.forum_replies:
            replier = Replier(
                self._client, records, services.preloads, services.counters, intake.caps, self._require_lead
            )
            self._start(lambda: replier.run(settings.forum_reply_seconds))
        self.follower = Follower(self._client, services.storage.forum, handle)
        if self.backfill_from:
            self._backfill(self.follower, self.backfill_from)
        self.follower.follow()

    def _backfill(self, follower: Follower, first_id: int) -> None:
        try:
            follower.backfill(first_id)
        except NowhereToStop as error:
            log.warning("Skipping the backfill", cause=str(error))
        self._require_lead()
        self.backfill_from = None

    def _require_lead(self) -> None:
        """Checked before each write, as this process may have been frozen for longer than its lease."""
        self._services.storage.require_mounted()
        if self._over.is_set() or not self._lead.is_held():
            self._over.set()
            raise Stopped


def connect(url: str, settings: ForumSettings, stop: threading.Event) -> ForumClient:
    credentials = Credentials(settings.forum_api_key.get_secret_value(), settings.forum_username)
    return ForumClient.over_http(url, credentials, stop)


class ForumRole:
    def __init__(self, services: Services, url: str, settings: ForumSettings, backfill_from: int | None) -> None:
        self._services = services
        self._settings = settings
        self._backfill_from = backfill_from
        self._over = threading.Event()
        # One client for all threads, since it keeps count of the key's quota.
        self._client = connect(url, settings, self._over)
        self._lead = Lead(services.storage, "forum", services.timings.lease_seconds, urgent=bool(backfill_from))
        self._threads: Threads | None = None
        self._stands_by = False
        self._refusal: str | None = None
        self._breakage: str | None = None
        self._position: int | None = None
        self._failures = 0
        self._not_before = 0.0

    def step(self) -> None:
        try:
            may_stay = self._lead.renew()
        except (Failure, OSError) as error:
            self.leave()
            self._stands_by = False
            self._note_breakage(error)
            return
        is_leading = not self._lead.stands_by
        if not may_stay:
            self.leave()
        elif not is_leading or self._over.is_set():
            self._end_threads()
        if not is_leading and not self._stands_by:
            log.info("Standing by, since another process has claimed the forum")
        self._stands_by = not is_leading
        if is_leading and not self._threads and not self._refusal and time.monotonic() >= self._not_before:
            self._start_threads()

    def leave(self) -> None:
        self._end_threads()
        self._lead.leave()

    def publish_status(self) -> None:
        """A process that stands by leaves the status to the one that leads."""
        if not self._stands_by and (status := self._status()):
            redis, (state, detail) = self._services.redis, status
            FORUM_STATUS.write(redis, ForumStatus(state, redact(detail), redis_time(redis), self._position))

    def _status(self) -> tuple[ForumState, str] | None:
        if self._refusal:
            return "refused", self._refusal
        threads = self._threads
        if threads and threads.follower and not threads.error:
            if threads.follower.position is not None:
                self._position = threads.follower.position
            if trouble := threads.follower.trouble:
                return "backing_off", trouble
            if threads.follower.position is not None or not self._breakage:
                self._breakage = None
                return "following", f"Backfilling from post {threads.backfill_from}." if threads.backfill_from else ""
        return ("broken", self._breakage) if self._breakage else None

    def _start_threads(self) -> None:
        log.info("Following the forum", url=self._client.url)
        self._threads = Threads(
            self._services, self._settings, self._client, self._lead, self._over, self._backfill_from
        )

    def _end_threads(self) -> None:
        if not (threads := self._threads):
            return
        threads.end()
        self._threads, self._backfill_from = None, threads.backfill_from
        if isinstance(threads.error, ForumRefused):
            self._refusal = f"{threads.error} Roadie won't ask again until the forum role is restarted."
            log.error("The forum refused the bot", cause=self._refusal)
        elif threads.error:
            self._note_breakage(threads.error)
            self._failures += 1
            self._not_before = time.monotonic() + retry_delay(self._failures) * self._services.timings.retry_seconds
        else:
            self._failures = 0

    def _note_breakage(self, error: Exception) -> None:
        breakage, is_expected = str(explain(error)), isinstance(error, TROUBLES)
        if breakage != self._breakage:
            log.error("Can't take requests from the forum", cause=breakage, exc_info=None if is_expected else error)
        self._breakage = breakage
