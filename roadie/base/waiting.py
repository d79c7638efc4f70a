"""Waiting: between tries, until something is due, and for an answer that may never come."""

import os
import random
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

T = TypeVar("T")


def backoff(failures: int, *, first: float, longest: float) -> float:
    """A wait that doubles with each failure, jittered so that machines don't retry in step."""
    return min(first * 2.0 ** min(failures - 1, 32), longest) * random.uniform(0.75, 1.25)


def retry_after(headers: Mapping[str, str], *, longest: float) -> float:
    """The seconds that a server asks for, or 0."""
    with suppress(InvalidHeader):
        return min(Retry().parse_retry_after(headers.get("Retry-After", "")), longest)
    return 0


def wait_for(look: Callable[[], T], seconds: float, *, every: float = 0.1) -> T:
    """Look until the answer is true or the time is up, and return the last answer."""
    give_up_at = time.monotonic() + seconds
    while not (answer := look()) and time.monotonic() < give_up_at:
        time.sleep(every)
    return answer


def on_the_clock(seconds: float) -> float:
    """How long a wait of so many seconds lasts. Only the sandbox, whose clock runs fast, makes it any shorter."""
    return seconds / float(os.environ.get("SANDBOX_CLOCK_SPEED", 1))


def clock_time() -> float:
    return time.monotonic() / on_the_clock(1)


class Due:
    """When something is next to be done. At first, it is due at once."""

    def __init__(self, seconds: float = 0) -> None:
        self.put_off(seconds)

    def put_off(self, seconds: float) -> None:
        self._at = time.monotonic() + on_the_clock(seconds)

    def __bool__(self) -> bool:
        return time.monotonic() >= self._at


def in_background(ask: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread can be abandoned: it doesn't hold up the exit."""
    answer: Future[T] = Future()

    def run() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return answer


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
                self._pending = in_background(self._ask)
            pending = self._pending
        return lambda: pending.result(give_up_at - time.monotonic())
