"""Waits for a reason to look at the forum: news on the message bus, or the timer."""

import structlog

from poller.forum.discourse.client import ForumClient
from poller.forum.discourse.errors import ForumRefused, ForumUnavailable
from poller.forum.discourse.pacing import retry_delay

log = structlog.get_logger()

# The bus is only a hint: it can miss posts without saying so. Discourse asks bots for ten minutes or more.
TIMER_SECONDS = 15 * 60


class Listener:
    def __init__(self, client: ForumClient) -> None:
        self._client = client
        self._clock = client.clock
        self._failures = 0
        self._last_id = -1
        self.trouble: str | None = None

    def wait_for_news(self) -> None:
        """Subscribing counts as news, because a post may have come just before it."""
        deadline = self._clock.now() + TIMER_SECONDS
        while self._clock.now() < deadline:
            try:
                if self._poll():
                    return
            except ForumRefused:
                self.trouble = None
                log.warning("The key may not use the forum's message bus, so new posts wait for the timer")
                self._clock.sleep(deadline - self._clock.now())
            except ForumUnavailable as error:
                self.trouble = str(error)
                self._failures += 1
                delay = retry_delay(self._failures, error.retry_after)
                log.warning("Can't listen to the forum", cause=str(error), retry_in=round(delay))
                self._clock.sleep(delay)

    def _poll(self) -> bool:
        started, known_id = self._clock.now(), self._last_id
        self._last_id = self._client.poll_bus(known_id)
        self._failures = 0
        self.trouble = None
        if self._last_id != known_id:
            return True
        self._clock.sleep(started + self._client.quota.quiet_poll_seconds - self._clock.now())
        return False
