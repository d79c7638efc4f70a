"""News of which jobs wait for a worker.

A sweep's list is stale a moment later. With the news since then, a poller knows which jobs were waiting at the
instant that Redis went away, and so keeps each of those alive and no other.
"""

import json
from contextlib import suppress

from redis import Redis, RedisError

CHANNEL = "roadie:board:waiting"


class WaitingNews:
    def __init__(self, redis: Redis) -> None:
        self._subscription = redis.pubsub()

    def read(self, epoch: str | None) -> dict[str, bool]:
        """Whether each job that changed since the last read now waits. What has arrived is read in an outage too."""
        news = {}
        with suppress(RedisError):
            if not self._subscription.subscribed:
                self._subscription.subscribe(CHANNEL)
            while message := self._subscription.get_message():
                # A channel spans all of a server's databases, so another board may be using it.
                if message["type"] == "message" and (change := json.loads(message["data"]))["epoch"] == epoch:
                    news[change["id"]] = change["is_waiting"]
        return news
