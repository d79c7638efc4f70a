"""The cluster's counters and histograms, kept in Redis so that they outlive any process."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cache

from redis import Redis

from roadie.base.batcher import Batcher

_KEY = "roadie:counters"

BUCKET_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600)


@dataclass(frozen=True)
class Count:
    name: str
    labels: dict[str, str]
    value: int


@cache
def _field(name: str, /, **labels: str) -> str:
    return json.dumps([name, labels], sort_keys=True)


class Counters:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._batcher = Batcher(self._write)

    def add(self, name: str, amount: int = 1, **labels: str) -> None:
        self._batcher.add(_field(name, **labels), amount)

    def observe(self, name: str, seconds: float, **labels: str) -> None:
        """Count a duration in `<name>_bucket`, under the one `le` that fits it best, and in `<name>_milliseconds`."""
        bucket = next((str(float(bound)) for bound in BUCKET_SECONDS if seconds <= bound), "+Inf")
        self.add(f"{name}_bucket", 1, le=bucket, **labels)
        self.add(f"{name}_milliseconds", round(seconds * 1000), **labels)

    def flush(self) -> None:
        self._batcher.flush()

    def read(self) -> list[Count]:
        counts = []
        for field, value in self._redis.hgetall(_KEY).items():
            name, labels = json.loads(field)
            counts.append(Count(name, labels, int(value)))
        return counts

    def _write(self, batch: Counter[str]) -> None:
        with self._redis.pipeline() as pipeline:
            for field, amount in batch.items():
                pipeline.hincrby(_KEY, field, amount)
            pipeline.execute()
