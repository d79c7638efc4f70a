"""When each song and preview was last served, which decides what is evicted first."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

from redis import Redis

from roadie.base.batcher import Batcher
from roadie.base.connection import redis_time


class LastUsed:
    def __init__(self, redis: Redis, shelf: Literal["library", "previews"]) -> None:
        self._redis = redis
        self._key = f"roadie:plays:{shelf}"
        self._batcher = Batcher(self._write)

    def note(self, external_id: str) -> None:
        self._batcher.add(external_id, 1)

    def times(self) -> dict[str, float]:
        return {str(name): float(at) for name, at in self._redis.zscan_iter(self._key, count=1000)}

    def latest(self) -> float:
        return max((float(entry[1]) for entry in self._redis.zrange(self._key, -1, -1, withscores=True)), default=0)

    def restore(self, times: Mapping[str, float]) -> None:
        """Those that Redis has are kept."""
        if times:
            self._redis.zadd(self._key, dict(times), nx=True)

    def forget(self, external_ids: Iterable[str]) -> None:
        if names := list(external_ids):
            self._redis.zrem(self._key, *names)

    def _write(self, batch: Counter[str]) -> None:
        self._redis.zadd(self._key, dict.fromkeys(batch, redis_time(self._redis)))
