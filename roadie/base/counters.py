"""The cluster's counters and histograms, kept in Redis so that they outlive any process, and written in batches."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from redis import Redis, RedisError

_KEY = "roadie:counters"

BUCKET_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600)


class Batcher:
    """Sums amounts by name and writes them about once a second. An outage delays them; it never blocks `add`."""

    def __init__(self, write: Callable[[Counter[str]], None]) -> None:
        self._write = write
        self._pending: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._writer: threading.Thread | None = None

    def add(self, name: str, amount: int) -> None:
        with self._lock:
            self._pending[name] += amount
            if self._writer is None:
                self._writer = threading.Thread(target=self._write_until_idle, daemon=True)
                self._writer.start()

    def flush(self) -> None:
        with self._lock:
            batch, self._pending = self._pending, Counter()
        with suppress(RedisError):
            if batch:
                self._write(batch)
            return
        with self._lock:
            self._pending.update(batch)

    def _write_until_idle(self) -> None:
        while True:
            time.sleep(1)
            self.flush()
            with self._lock:
                if not self._pending:
                    self._writer = None
                    return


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
