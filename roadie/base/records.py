"""The two shapes of small fact that Redis keeps for the cluster: one value, and what was spent in the last hour."""

import math
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import TypeAdapter
from redis import Redis

from roadie.base.connection import redis_time

T = TypeVar("T")

HOUR = 3600


class Record(Generic[T]):
    """One value under one key. With `seconds`, it lapses unless it is written again."""

    def __init__(self, key: str, kind: type[T], seconds: int | None = None) -> None:
        self._key = key
        self._kind = kind
        self._seconds = seconds

    @cached_property
    def _json(self) -> TypeAdapter[T]:
        return TypeAdapter(self._kind)

    def read(self, redis: Redis) -> T | None:
        text = redis.get(self._key)
        return None if text is None else self._json.validate_json(text)

    def write(self, redis: Redis, value: T | None) -> None:
        if value is None:
            redis.delete(self._key)
        else:
            redis.set(self._key, self._json.dump_json(value), ex=self._seconds)

    def exists(self, redis: Redis) -> bool:
        return bool(redis.exists(self._key))


class Allowance:
    """What was spent in the last hour, and on what."""

    def __init__(self, redis: Redis, key: str) -> None:
        self._redis = redis
        self._key = key

    def spend(
        self, name: str, amount: int = 1, *, most: float = math.inf, once: bool = False, instead_of: str | None = None
    ) -> str | None:
        """Its entry, unless the hour's total would pass `most`. With `once`, a name that has paid goes free."""
        now = redis_time(self._redis)
        entry = f"{name} {'' if once else now} {amount}"
        # It is counted first, so that two workers can't both squeeze in.
        with self._redis.pipeline() as together:
            together.zremrangebyscore(self._key, "-inf", now - HOUR)
            together.zrem(self._key, instead_of or "")
            together.zadd(self._key, {entry: now}, nx=True)
            together.expire(self._key, HOUR)
            together.zrange(self._key, 0, -1)
            *_, is_new, _, entries = together.execute()
        if is_new and sum(map(_amount, entries)) > most:
            self._redis.zrem(self._key, entry)
            return None
        return entry

    def refund(self, name: str) -> int:
        entries = [entry for entry, _ in self._redis.zscan_iter(self._key, f"{name} *")]
        return sum(_amount(entry) for entry in entries if self._redis.zrem(self._key, entry))

    def seconds_left(self) -> list[float]:
        """Until each entry is an hour old, the oldest first."""
        since = redis_time(self._redis) - HOUR
        return [float(it[1]) - since for it in self._redis.zrangebyscore(self._key, since, "+inf", withscores=True)]


def _amount(entry: str) -> int:
    return int(entry.split()[-1])
