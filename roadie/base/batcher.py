"""Moves bookkeeping writes to Redis off the paths that someone is waiting on."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError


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
