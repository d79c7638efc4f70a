"""`roadie forum`. With a post id it backfills from there first; with `--check` it only tries the key."""

import sys
import threading
import time
from collections.abc import Callable

import structlog

from poller.forum.discourse.client import Credentials, ForumClient, ForumError, ForumRefused, Post
from poller.forum.discourse.follower import Follower, NowhereToStop
from poller.forum.discourse.pacing import Stopped, retry_delay
from poller.forum.requests.intake import Intake, Records
from poller.forum.requests.replier import Replier
from poller.lead import RENEWALS_PER_LEASE, Lead
from poller.loops import finish_briefly, repeat
from roadie.base.connection import redis_time
from roadie.base.logs import redact
from roadie.host.role import running_as, stop_on_signals
from roadie.model.failures import Failure
from roadie.monitoring.health import FORUM_STATUS, ForumState, ForumStatus
from roadie.monitoring.troubles import TROUBLES, explain
from roadie.services import Services
from roadie.settings.groups import ForumSettings, ForumSwitch, SettingsError, load

log = structlog.get_logger()

_UNSET = "ROADIE_FORUM_URL is not set"
_STATUS_SECONDS = 1


def connect(url: str, settings: ForumSettings, stop: threading.Event) -> ForumClient:
    credentials = Credentials(settings.forum_api_key.get_secret_value(), settings.forum_username)
    return ForumClient.over_http(url, credentials, stop)


class ForumRole:
    """Keeps the forum followed: waits for storage and for the lead, runs the threads, and says how things stand."""

    def __init__(self, services: Services, url: str, settings: ForumSettings, backfill_from: int | None) -> None:
        self._services = services
        self._settings = settings
        self._backfill_from = backfill_from  # None once it is done.
        self._over = threading.Event()  # Ends the threads. `leave` sets it, and so does an error in one of them.
        # One client for all threads, since it keeps count of the key's quota.
        self._client = connect(url, settings, self._over)
        self._lead = Lead(services.storage, "forum", services.timings.lease_seconds, urgent=bool(backfill_from))
        self._threads: list[threading.Thread] = []
        self._follower: Follower | None = None
        self._error: Exception | None = None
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
            log.info("Following the forum", url=self._client.url)
            self._error = None
            self._over.clear()
            self._start(self._follow)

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
        if (follower := self._follower) and not self._error:
            if follower.position is not None:
                self._position = follower.position
            if trouble := follower.trouble:
                return "backing_off", trouble
            if follower.position is not None or not self._breakage:
                self._breakage = None
                return "following", f"Backfilling from post {self._backfill_from}." if self._backfill_from else ""
        return ("broken", self._breakage) if self._breakage else None

    def _end_threads(self) -> None:
        if not self._threads:
            return
        self._over.set()
        for thread in self._threads:
            thread.join()
        self._threads, self._follower = [], None
        if isinstance(self._error, ForumRefused):
            self._refusal = f"{self._error} Roadie won't ask again until the forum role is restarted."
            log.error("The forum refused the bot", cause=self._refusal)
        elif self._error:
            self._note_breakage(self._error)
            self._failures += 1
            self._not_before = time.monotonic() + retry_delay(self._failures) * self._services.timings.retry_seconds
        else:
            self._failures = 0

    def _note_breakage(self, error: Exception) -> None:
        breakage, is_expected = str(explain(error)), isinstance(error, TROUBLES)
        if breakage != self._breakage:
            log.error("Can't take requests from the forum", cause=breakage, exc_info=None if is_expected else error)
        self._breakage = breakage

    def _start(self, duty: Callable[[], None]) -> None:
        def run() -> None:
            try:
                duty()
            except Stopped:
                pass
            except Exception as error:
                self._error = self._error or error
            self._over.set()

        self._threads.append(threading.Thread(target=run, name="forum", daemon=True))
        self._threads[-1].start()

    def _follow(self) -> None:
        services, settings = self._services, self._settings
        records = Records(services.storage.forum / "requests")
        intake = Intake(settings, records, services.preloads, services.counters)

        def handle(post: Post) -> None:
            self._require_lead()
            intake.handle(post)

        if settings.forum_replies:
            replier = Replier(self._client, settings, records, services.preloads, services.counters, self._require_lead)
            self._start(replier.run)
        self._follower = Follower(self._client, services.storage.forum, handle)
        if self._backfill_from:
            try:
                self._follower.backfill(self._backfill_from)
            except NowhereToStop as error:
                log.warning("Skipping the backfill", cause=str(error))
            self._require_lead()
            self._backfill_from = None
        self._follower.follow()

    def _require_lead(self) -> None:
        """Checked before each write, as this process may have been frozen for longer than its lease."""
        self._services.storage.require_mounted()
        if self._over.is_set() or not self._lead.is_held():
            self._over.set()
            raise Stopped


def main(backfill_from: int | None) -> None:
    stop = stop_on_signals()
    if not (url := load(ForumSwitch).forum_url):
        if backfill_from:
            raise SettingsError(f"{_UNSET}, so there is no forum to backfill")
        log.info(f"Idle, since {_UNSET}")
        # Exiting would make a Procfile's runner stop every other role.
        stop.wait()
        return
    services = Services()
    role = ForumRole(services, url, load(ForumSettings), backfill_from)
    stepping = repeat("forum", role.step, services.timings.lease_seconds / RENEWALS_PER_LEASE, stop)
    repeat("status", role.publish_status, _STATUS_SECONDS, stop)
    stop.wait()

    def close() -> None:
        stepping.join()
        role.leave()
        services.counters.flush()

    finish_briefly(close)


def check() -> tuple[bool, str]:
    try:
        if not (url := load(ForumSwitch).forum_url):
            return True, f"No forum is followed, since {_UNSET}."
        posts = connect(url, load(ForumSettings), threading.Event()).posts()
    except (SettingsError, ForumError) as error:
        return False, str(error)
    newest = f"its newest post is {max(post.id for post in posts)}" if posts else "it shows no recent post"
    return True, f"The forum at {url} accepts the key; {newest}."


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        passed, verdict = check()
        print(redact(verdict))
        sys.exit(0 if passed else 1)
    with running_as("forum"):
        main(int(sys.argv[1]) if sys.argv[1:] else None)
