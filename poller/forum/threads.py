"""What runs while this process leads: a thread that follows the forum and, if replies are on, one that replies."""

import threading
from collections.abc import Callable

import structlog

from poller.forum.discourse.client import ForumClient
from poller.forum.discourse.clock import Stopped
from poller.forum.discourse.errors import NowhereToStop
from poller.forum.discourse.follower import Follower, Verdict
from poller.forum.discourse.post import Post
from poller.forum.requests.intake import Intake
from poller.forum.requests.records import Records
from poller.forum.requests.replier import Replier
from poller.lead import Lead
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
