"""What happened, as one bounded stream: the board adds how jobs end, and the media server adds plays."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from redis import Redis

from roadie.base.batcher import Batcher

STREAM = "roadie:board:events"
MOST_EVENTS = 10_000
_LISTENING = "roadie:plays:listening:{}"
# A player may start several times, and a room may have several screens. An encore comes later than this.
_LISTENING_SECONDS = 150


class Events:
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
