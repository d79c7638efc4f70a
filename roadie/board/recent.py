"""What Redis remembers for a while: what happened, songs outside the library, and how hard a source was pressed."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

from redis import Redis, RedisError

from roadie.base.connection import redis_time
from roadie.base.counters import Batcher
from roadie.base.records import Allowance, Record
from roadie.model.purposes import Purpose
from roadie.model.tracks import TRACK_JSON, Track

STREAM = "roadie:board:events"
MOST_EVENTS = 10_000
_LISTENING = "roadie:plays:listening:{}"
# A player may start several times, and a room may have several screens. An encore comes later than this.
_LISTENING_SECONDS = 150

CHANNEL = "roadie:board:news"

JobState = Literal["waiting", "running", "ended"]

_KEY = "roadie:title:{}"
_SECONDS = 6 * 3600
_UNPLAYABLE = "roadie:unplayable:{}"
_UNPLAYABLE_FILES = "roadie:unplayable:files"
_UNPLAYABLE_SECONDS = 3600
_EVENING_SECONDS = 8 * 3600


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


class Titles:
    """Songs that searches found. A job names its song only by id, and the owner would rather read a title."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def note(self, tracks: Iterable[Track]) -> None:
        with self._redis.pipeline(transaction=False) as pipeline:
            for track in tracks:
                pipeline.set(_KEY.format(track.external_id), TRACK_JSON.dump_json(track), ex=_SECONDS)
            pipeline.execute()

    def get(self, external_ids: Iterable[str]) -> dict[str, Track]:
        keys = [_KEY.format(external_id) for external_id in external_ids]
        tracks = map(TRACK_JSON.validate_json, filter(None, self._redis.mget(keys) if keys else []))
        return {track.external_id: track for track in tracks}


class Unplayable:
    """Songs that failed through a fault of their own, which searches leave out."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def note(self, external_id: str, *, until_it_changes: bool = False) -> None:
        if until_it_changes:
            self._redis.sadd(_UNPLAYABLE_FILES, external_id)
        else:
            self._redis.set(_UNPLAYABLE.format(external_id), 1, ex=_UNPLAYABLE_SECONDS)

    def forget(self, external_ids: Collection[str]) -> None:
        if external_ids:
            self._redis.delete(*map(_UNPLAYABLE.format, external_ids))
            self._redis.srem(_UNPLAYABLE_FILES, *external_ids)

    def files(self) -> set[str]:
        return set(map(str, self._redis.smembers(_UNPLAYABLE_FILES)))

    def among(self, external_ids: list[str]) -> set[str]:
        for_now = compress(external_ids, self._redis.mget(map(_UNPLAYABLE.format, external_ids)))
        return {*for_now, *self.files().intersection(external_ids)}


@dataclass(frozen=True, kw_only=True)
class Outlook:
    per_hour: int | None = None
    """Unknown until a poller has run."""
    free: int = 0
    seconds_until_more: float = 0


class Pace:
    """Keeps work that can wait from getting the party blocked at a source."""

    def __init__(self, redis: Redis, source: str) -> None:
        self._redis = redis
        self._asked = Allowance(redis, f"roadie:pace:{source}:asked")
        self._per_hour = Record(f"roadie:pace:{source}:per-hour", int)
        self._paused_until = Record(f"roadie:pace:{source}:paused-until", float, seconds=86400)
        self._was_limited = Record(f"roadie:pace:{source}:was-limited", bool, seconds=_EVENING_SECONDS)

    def limit(self, per_hour: int) -> None:
        self._per_hour.write(self._redis, per_hour)

    def pause(self, seconds: float) -> None:
        self._paused_until.write(self._redis, redis_time(self._redis) + seconds)
        self.note_limit()

    def note_limit(self) -> None:
        """It ends speculative work for the evening."""
        self._was_limited.write(self._redis, True)

    def paused_seconds(self) -> float:
        return max(until - redis_time(self._redis), 0) if (until := self._paused_until.read(self._redis)) else 0

    def ask(self, song: str | None, purpose: Purpose) -> float:
        """Count a song that the source is about to be asked for, and return 0; or return the seconds to wait."""
        if purpose.is_speculative and self._was_limited.exists(self._redis):
            return _EVENING_SECONDS
        if purpose.is_paced and (seconds := self.paused_seconds()):
            return seconds
        most = (purpose.is_paced and self._per_hour.read(self._redis)) or math.inf
        if purpose.is_speculative:  # It leaves the other half to what someone has asked for.
            most /= 2
            if len(self._asked.seconds_left()) > most:  # Even for a song that its preview has paid for.
                return _EVENING_SECONDS
        if song and not self._asked.spend(song, most=most, once=True):
            return max(self.outlook().seconds_until_more, 0.1)
        return 0

    def outlook(self) -> Outlook:
        per_hour, left = self._per_hour.read(self._redis), self._asked.seconds_left()
        free = (per_hour or 0) - len(left)
        until_more = left[-free] if per_hour and free < 0 else min(left, default=0)
        return Outlook(per_hour=per_hour, free=max(free, 0), seconds_until_more=until_more)
