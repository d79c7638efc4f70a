"""Time, and waiting that ends when the process is told to stop."""

import threading
import time


class Stopped(Exception):
    """Raised out of any wait once the stop event is set."""


class Clock:
    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        """Raises `Stopped` when told to stop, even if there is no time to wait."""
        if self._stop.wait(max(seconds, 0)):
            raise Stopped
