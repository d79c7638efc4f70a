"""Time, and waiting that ends when the process is told to stop."""

import threading
import time
from typing import Protocol


class Stopped(Exception):
    """Raised out of any wait once the stop event is set."""


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None:
        """Raises `Stopped` when told to stop, even if there is no time to wait."""


class StoppableClock:
    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        if self._stop.wait(max(seconds, 0)):
            raise Stopped
