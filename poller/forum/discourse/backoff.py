"""How long to wait after a failure."""

import random

FIRST_SECONDS = 2.0
LONGEST_SECONDS = 300.0


class Backoff:
    def __init__(self) -> None:
        self._ceiling = FIRST_SECONDS

    def next_delay(self, retry_after: float = 0) -> float:
        """Doubles with each call. The jitter keeps bots from all returning at once after an outage."""
        delay = random.uniform(self._ceiling / 2, self._ceiling)
        self._ceiling = min(self._ceiling * 2, LONGEST_SECONDS)
        return max(delay, retry_after)

    def reset(self) -> None:
        self._ceiling = FIRST_SECONDS
