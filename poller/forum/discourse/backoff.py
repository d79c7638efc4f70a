"""How long to wait after a failure."""

from roadie.base.backoff import backoff

FIRST_SECONDS = 1.5
LONGEST_SECONDS = 240.0


class Backoff:
    def __init__(self) -> None:
        self._failures = 0

    def next_delay(self, retry_after: float = 0) -> float:
        self._failures += 1
        return max(backoff(self._failures, first=FIRST_SECONDS, longest=LONGEST_SECONDS), retry_after)

    def reset(self) -> None:
        self._failures = 0
