"""What the board tells others: a stream of what happened, and news of each job's state."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from redis import Redis, RedisError

from roadie.base.counters import Batcher

STREAM = "roadie:board:events"
MOST_EVENTS = 10_000
_LISTENING = "roadie:plays:listening:{}"
# A player may start several times, and a room may have several screens. An encore comes later than this.
_LISTENING_SECONDS = 150

CHANNEL = "roadie:board:news"

JobState = Literal["waiting", "running", "ended"]


class Events:
    """One bounded stream: the board adds how jobs end, and the media server adds plays."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._starts = Batcher(self._add_plays)

    def note_start(self, external_id: str, *, by_owner: bool) -> None:
        """A player has asked for the beginning of a song."""
        self._starts.add(f"{'owner' if by_owner else 'party'}:{external_id}", 1)

    def oldest(self, count: int = MOST_EVENTS) -> dict[str, dict[str, str]]:
        """By id, which begins with the time in milliseconds."""
        entries: Any = self._redis.xrange(STREAM, count=count)
        return dict(entries)

    def drop(self, event_ids: Sequence[str]) -> None:
        self._redis.xdel(STREAM, *event_ids)

    def _add_plays(self, starts: Counter[str]) -> None:
        for start in starts:
            if self._redis.set(_LISTENING.format(start), 1, nx=True, ex=_LISTENING_SECONDS):
                by, song = start.split(":")
                self._redis.xadd(STREAM, {"kind": "play", "subject": song, "by": by}, maxlen=MOST_EVENTS)


class News:
    """A sweep's lists are stale a moment later. With the news since then, a poller knows how every job stood at the
    instant that Redis went away, and so speaks for each job that needs it and for none that has ended.
    """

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
