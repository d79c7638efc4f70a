"""News of each job's state, as it changes.

A sweep's lists are stale a moment later. With the news since then, a poller knows how every job stood at the instant
that Redis went away or lost its data, and so speaks for each job that needs it and for none that has ended.
"""

import json
from contextlib import suppress
from typing import Literal

from redis import Redis, RedisError

CHANNEL = "roadie:board:news"

JobState = Literal["waiting", "running", "ended"]


class News:
    def __init__(self, redis: Redis) -> None:
        self._subscription = redis.pubsub()

    def read(self, epoch: str | None) -> dict[str, JobState]:
        """The jobs that changed since the last read. What has arrived is read in an outage too."""
        news = {}
        with suppress(RedisError):
            if not self._subscription.subscribed:
                self._subscription.subscribe(CHANNEL)
            while message := self._subscription.get_message():
                # A channel spans all of a server's databases, so another board may be using it.
                if message["type"] == "message" and (change := json.loads(message["data"]))["epoch"] == epoch:
                    news[change["id"]] = change["state"]
        return news
