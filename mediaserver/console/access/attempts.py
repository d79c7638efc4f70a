"""The limit on login attempts, shared by every process and machine.

Addresses play no part: behind a proxy they are all the same, and a forwarded one can be forged. All strangers share
one allowance. A browser that has signed in before has its own, so a stranger's guesses can't lock the owner out.
"""

from redis import Redis

MAX_ATTEMPTS = 10
WINDOW_SECONDS = 15 * 60


class Attempts:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def spend(self, browser: str | None) -> int:
        """The seconds to wait, or 0 if this attempt may go ahead. It counts first, so parallel guesses gain nothing."""
        key = _key(browser)
        with self._redis.pipeline() as together:
            together.set(key, 0, nx=True, ex=WINDOW_SECONDS)
            together.incr(key)
            together.ttl(key)
            _, count, seconds_left = together.execute()
        return max(int(seconds_left), 1) if count > MAX_ATTEMPTS else 0

    def forgive(self, browser: str | None) -> None:
        self._redis.delete(_key(browser))


def _key(browser: str | None) -> str:
    return f"roadie:console:attempts:{browser or 'strangers'}"
