"""The limit on login attempts, shared by every process and machine.

Each address has its own allowance, and so has a browser that has signed in before. A forwarded address may be forged,
so strangers also share a larger one, which spares known browsers and this machine's own.
"""

from ipaddress import IPv6Address, IPv6Network, ip_address

from redis import Redis

MAX_ATTEMPTS = 10
MAX_FOR_ALL_STRANGERS = 100
WINDOW_SECONDS = 15 * 60

_THIS_MACHINE = "loopback"


def sender(peer: str, forwarded_for: str | None) -> str:
    """Only a proxy on a private network is believed, and only for the last address, which it wrote itself."""
    try:
        address = ip_address(peer)
        if forwarded_for and not address.is_global:
            address = ip_address(forwarded_for.rpartition(",")[2].strip())
        elif address.is_loopback:
            return _THIS_MACHINE
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        # One household has a whole /64.
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)


class Attempts:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def spend(self, browser: str | None, address: str) -> int:
        """The seconds to wait, or 0 if this attempt may go ahead. It counts first, so parallel guesses gain nothing."""
        seconds = self._spend(browser or address, MAX_ATTEMPTS)
        if seconds or browser or address == _THIS_MACHINE:
            return seconds
        return self._spend("strangers", MAX_FOR_ALL_STRANGERS)

    def forgive(self, browser: str | None, address: str) -> None:
        self._redis.delete(_key(browser or address))

    def _spend(self, who: str, allowance: int) -> int:
        key = _key(who)
        with self._redis.pipeline() as together:
            together.set(key, 0, nx=True, ex=WINDOW_SECONDS)
            together.incr(key)
            together.ttl(key)
            _, count, seconds_left = together.execute()
        return max(int(seconds_left), 1) if count > allowance else 0


def _key(who: str) -> str:
    return f"roadie:console:attempts:{who}"
