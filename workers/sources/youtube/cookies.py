"""Whether the owner's cookies sign yt-dlp in to YouTube."""

import math
import time
from http.cookiejar import Cookie, CookieJar
from typing import Literal

SignIn = Literal["signed in", "signed out", "expired", "revoked"]

# yt-dlp counts as signed in with this cookie and one of the keys.
_LOGIN = "LOGIN_INFO"
_KEYS = ("SAPISID", "__Secure-1PAPISID", "__Secure-3PAPISID")


class Account:
    """Made before the first request, because the jar drops an expired cookie without a word."""

    def __init__(self, jar: CookieJar) -> None:
        self._jar = jar
        needed = [self._cookies(_LOGIN), self._cookies(*_KEYS)]
        self._was_signed_in = all(needed)
        self._ends_at = min(map(_last_expiry, needed if self._was_signed_in else [self._cookies()]))

    @property
    def state(self) -> SignIn:
        if time.time() >= self._ends_at:
            return "expired"
        if not self._was_signed_in:
            return "signed out"
        return "signed in" if self._cookies(_LOGIN) else "revoked"

    def _cookies(self, *names: str) -> list[Cookie]:
        """YouTube's cookies of these names, or all of them."""
        return [it for it in self._jar if f".{it.domain}".endswith(".youtube.com") and (it.name in names or not names)]


def _last_expiry(cookies: list[Cookie]) -> float:
    return max((cookie.expires or math.inf for cookie in cookies), default=math.inf)
