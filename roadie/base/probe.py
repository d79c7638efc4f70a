"""A question for something that may never answer."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from redis import RedisError

from roadie.model.failures import Failure

T = TypeVar("T")


class Probe(Generic[T]):
    """Asks in a thread, since a call to a hung mount can't be interrupted. It never has more than one stuck."""

    def __init__(self, ask: Callable[[], T]) -> None:
        self._ask = ask
        self._lock = threading.Lock()
        self._pending: Future[T | None] | None = None

    def start(self, seconds: float) -> Callable[[], T | None]:
        """Returns a function that waits for the answer, and gives None if it fails or takes over `seconds` from now."""
        give_up_at = time.monotonic() + seconds
        with self._lock:
            if self._pending is None or self._pending.done():
                self._pending = Future()
                threading.Thread(target=self._answer, args=(self._pending,), daemon=True).start()
            pending = self._pending
        return lambda: pending.result() if wait([pending], give_up_at - time.monotonic()).done else None

    def _answer(self, pending: Future[T | None]) -> None:
        try:
            pending.set_result(self._ask())
        except (RedisError, OSError, Failure):
            pending.set_result(None)  # The poller's loops log the outage.
        except Exception as error:
            pending.set_exception(error)
