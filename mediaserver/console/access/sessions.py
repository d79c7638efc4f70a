"""Who is signed in, and how often anyone may try.

A cookie holds a signed random id, and Redis says whether that id has signed in, so the machines' clocks needn't agree.
"""

import hmac
import secrets
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from ipaddress import IPv6Address, IPv6Network, ip_address

from itsdangerous import BadSignature, Signer
from redis import Redis

SESSION_SECONDS = 7 * 86400

_SECRET = "roadie:console:secret"
_SIGNED_IN = "roadie:console:session:{}"
_ATTEMPTS = "roadie:console:attempts:{}"

MAX_ATTEMPTS = 10
MAX_FOR_ALL_STRANGERS = 100
WINDOW_SECONDS = 15 * 60

_THIS_MACHINE = "loopback"


@dataclass(frozen=True)
class Session:
    cookie: str
    csrf_token: str
    is_signed_in: bool


class Sessions:
    def __init__(self, redis: Redis, password: str) -> None:
        self._redis = redis
        self._password = _as_typed(password)

    def accepts(self, password: str) -> bool:
        return hmac.compare_digest(_as_typed(password), self._password)

    def resume(self, cookie: str) -> Session | None:
        if cookie and cookie == unsigned(cookie):  # It was signed out while Redis was away.
            self.end(cookie)
        key = self._key()
        if (session_id := _unsign(key, "session", cookie)) is None:
            return None
        is_signed_in = bool(self._redis.exists(_SIGNED_IN.format(session_id)))
        return Session(cookie, _csrf_token(key, session_id), is_signed_in)

    def begin(self, *, signed_in: bool) -> Session:
        """One that isn't signed in only protects the login form, and takes no room in Redis."""
        key, session_id = self._key(), secrets.token_urlsafe(24)
        if signed_in:
            self._redis.set(_SIGNED_IN.format(session_id), 1, ex=SESSION_SECONDS)
        cookie = _signer(key, "session").sign(session_id).decode()
        return Session(cookie, _csrf_token(key, session_id), signed_in)

    def end(self, cookie: str) -> None:
        self._redis.delete(_SIGNED_IN.format(unsigned(cookie)))

    def mark_browser(self) -> str:
        """A cookie which shows that a browser once gave the password. It opens nothing."""
        return _signer(self._key(), "browser").sign(secrets.token_urlsafe(12)).decode()

    def known_browser(self, cookie: str) -> str | None:
        return _unsign(self._key(), "browser", cookie)

    def _key(self) -> bytes:
        """The random half keeps a stolen cookie from testing guesses. The password's half ends sessions with it."""
        while (secret := self._redis.get(_SECRET)) is None:
            self._redis.set(_SECRET, secrets.token_hex(32), nx=True)
        return hmac.digest(str(secret).encode(), self._password, "sha256")


def unsigned(cookie: str) -> str:
    """The session's id alone, which opens nothing."""
    return cookie.partition(".")[0]


def _as_typed(password: str) -> bytes:
    """Keyboards differ in how they compose accents, and phones add a space."""
    return unicodedata.normalize("NFC", password.strip()).encode()


def _signer(key: bytes, purpose: str) -> Signer:
    return Signer(key, salt=purpose, key_derivation="hmac", digest_method=sha256)


def _unsign(key: bytes, purpose: str, cookie: str) -> str | None:
    with suppress(BadSignature):
        return _signer(key, purpose).unsign(cookie).decode()
    return None


def _csrf_token(key: bytes, session_id: str) -> str:
    return _signer(key, "csrf").get_signature(session_id).decode()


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
    """Each address has its own allowance, and so has a browser that has signed in before. A forwarded address may be
    forged, so strangers also share a larger one, which spares known browsers and this machine's own.
    """

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def spend(self, browser: str | None, address: str) -> int:
        """The seconds to wait, or 0 if this attempt may go ahead. It counts first, so parallel guesses gain nothing."""
        seconds = self._spend(browser or address, MAX_ATTEMPTS)
        if seconds or browser or address == _THIS_MACHINE:
            return seconds
        return self._spend("strangers", MAX_FOR_ALL_STRANGERS)

    def forgive(self, browser: str | None, address: str) -> None:
        self._redis.delete(_ATTEMPTS.format(browser or address))

    def _spend(self, who: str, allowance: int) -> int:
        key = _ATTEMPTS.format(who)
        with self._redis.pipeline() as together:
            together.set(key, 0, nx=True, ex=WINDOW_SECONDS)
            together.incr(key)
            together.ttl(key)
            _, count, seconds_left = together.execute()
        return max(int(seconds_left), 1) if count > allowance else 0
