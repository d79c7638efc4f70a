"""Time for the stand-in: real, or simulated so that a day passes in a moment."""

import heapq
import itertools
import time
from collections.abc import Callable
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float: ...

    def wait_until(self, condition: Callable[[], bool], timeout: float) -> None: ...


class RealClock:
    def now(self) -> float:
        return time.monotonic()

    def wait_until(self, condition: Callable[[], bool], timeout: float) -> None:
        deadline = self.now() + timeout
        while not condition() and self.now() < deadline:
            time.sleep(0.02)


class SimulatedClock:
    """For one thread. Waiting moves the time on, and runs whatever was scheduled on the way."""

    def __init__(self) -> None:
        self._now = 0.0
        self._schedule: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()

    def now(self) -> float:
        return self._now

    def at(self, moment: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._schedule, (moment, next(self._order), action))

    def sleep(self, seconds: float) -> None:
        self.wait_until(lambda: False, seconds)

    def wait_until(self, condition: Callable[[], bool], timeout: float) -> None:
        deadline = self._now + max(timeout, 0)
        while not condition():
            if not self._schedule or self._schedule[0][0] > deadline:
                self._now = deadline
                return
            moment, _, action = heapq.heappop(self._schedule)
            self._now = max(self._now, moment)
            action()
