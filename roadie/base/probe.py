"""A question for something that may never answer."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Probe(Generic[T]):
    """Asks in a thread, since a call to a hung mount can't be interrupted. It never has more than one stuck."""

    def __init__(self, ask: Callable[[], T]) -> None:
        self._ask = ask
        self._lock = threading.Lock()
        self._pending: Future[T] | None = None

    def start(self, seconds: float) -> Callable[[], T]:
        """Returns a function that waits for the answer. It raises TimeoutError `seconds` from now."""
        give_up_at = time.monotonic() + seconds
        with self._lock:
            if self._pending is None or self._pending.done():
                self._pending = Future()
                threading.Thread(target=self._answer, args=(self._pending,), daemon=True).start()
            pending = self._pending
        return lambda: pending.result(give_up_at - time.monotonic())

    def _answer(self, pending: Future[T]) -> None:
        try:
            pending.set_result(self._ask())
        except Exception as error:
            pending.set_exception(error)
