"""How fast a transfer has been going since it last got the link."""

from collections import deque

_WINDOW_SECONDS = 2
_CRAWLING_BYTES_PER_SECOND = 50_000
_CRAWLING_SHARE_OF_USUAL = 0.1


class Speed:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def reset(self) -> None:
        self._samples.clear()

    def note(self, now: float, done_bytes: int) -> None:
        self._samples.append((now, done_bytes))
        while len(self._samples) > 2 and now - self._samples[1][0] >= _WINDOW_SECONDS:
            self._samples.popleft()

    def rate(self, over_seconds: float = _WINDOW_SECONDS) -> float | None:
        """Bytes a second, or None if it is too early to say."""
        if not self._samples:
            return None
        (then, bytes_then), (now, bytes_now) = self._samples[0], self._samples[-1]
        return (bytes_now - bytes_then) / (now - then) if now - then >= over_seconds else None

    def is_crawling(self, usual_rate: float) -> bool:
        rate = self.rate()
        return rate is not None and rate < max(_CRAWLING_BYTES_PER_SECOND, usual_rate * _CRAWLING_SHARE_OF_USUAL)
