"""Keeps the bot within its key's rate limits, so that a 429 is the exception."""

import threading
import time
from dataclasses import dataclass

from roadie.base.waiting import backoff

MINUTE = 60
DAY = 24 * 60 * 60


class Stopped(Exception):
    """Raised out of any wait once the stop event is set."""


@dataclass(frozen=True)
class Clock:
    stop: threading.Event

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        """Raises `Stopped` when told to stop, even if there is no time to wait."""
        if self.stop.wait(max(seconds, 0)):
            raise Stopped


@dataclass(frozen=True)
class Allowance:
    """A token bucket. No span of `seconds` holds more than `burst + steady` requests."""

    burst: int
    steady: int
    seconds: int

    @property
    def spacing(self) -> float:
        return self.seconds / self.steady


@dataclass(frozen=True)
class Quota:
    allowances: tuple[Allowance, ...]
    quiet_poll_seconds: float  # From the start of a bus poll that brings nothing to the start of the next.


# All of a forum's admin keys share 60 requests a minute.
ADMIN_QUOTA = Quota((Allowance(burst=10, steady=45, seconds=MINUTE),), quiet_poll_seconds=2)

# A user key has 20 a minute and 2,880 a day. A poll every 35 s and the timer take 2,565 of them and leave the rest
# for posts and replies. The forum holds a poll for 25 s, so the bot is deaf for 10 s at a time.
USER_QUOTA = Quota(
    (Allowance(burst=7, steady=12, seconds=MINUTE), Allowance(burst=170, steady=2700, seconds=DAY)),
    quiet_poll_seconds=35,
)


class Pacer:
    """Threads may share one."""

    def __init__(self, quota: Quota, clock: Clock) -> None:
        self._clock = clock
        self._full_at = dict.fromkeys(quota.allowances, clock.now())
        self._lock = threading.Lock()

    def take_turn(self, *, spare: int = 0) -> None:
        """Wait until a request may go, with room for `spare` more straight after it, and count it."""
        while True:
            with self._lock:
                now = self._clock.now()
                ready_at = max(
                    full_at - (allowance.burst - 1 - spare) * allowance.spacing
                    for allowance, full_at in self._full_at.items()
                )
                if ready_at <= now:
                    for allowance, full_at in self._full_at.items():
                        self._full_at[allowance] = max(full_at, now) + allowance.spacing
                    return
            self._clock.sleep(ready_at - now)


def retry_delay(failures: int, retry_after: float = 0) -> float:
    return max(backoff(failures, first=1.5, longest=4 * MINUTE), retry_after)
