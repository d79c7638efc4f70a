"""What yt-dlp as a library lacks: the owner's plugins, a quick fallback to IPv4, and the state of the cookies."""

import io
import math
import os
import re
import socket
import time
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cache
from http.cookiejar import Cookie, CookieJar
from typing import Any

import urllib3.util.connection
from yt_dlp import plugins
from yt_dlp.globals import plugin_dirs

from workers.sources.youtube.warm import SignIn

# Long enough for one lost packet to be sent again.
_PATIENCE_SECONDS = 1.5

_connect = urllib3.util.connection.create_connection

# yt-dlp counts as signed in with this cookie and one of the keys.
_LOGIN = "LOGIN_INFO"
_KEYS = ("SAPISID", "__Secure-1PAPISID", "__Secure-3PAPISID")


@dataclass(frozen=True)
class Plugins:
    loaded: tuple[str, ...]
    problems: tuple[str, ...]


@cache  # A PO-token provider can't register twice.
def load_plugins(*folders: str) -> Plugins:
    """Raises ValueError for a missing folder."""
    plugin_dirs.value = list(map(os.path.expanduser, folders))
    # yt-dlp tells only its stderr of a plugin that fails.
    with redirect_stderr(complaints := io.StringIO()):
        plugins.load_all_plugins()
    failed = dict(_failures(complaints.getvalue()))
    found = [name.rpartition(".")[2] for _, name, _ in plugins.iter_modules("extractor")]
    problems = [f"The plugin {name} failed to load: {reason}" for name, reason in failed.items()]
    if not found and set(folders) - {"default"}:
        problems.append("No plugin was found in --plugin-dirs.")
    return Plugins(tuple(name for name in found if name not in failed), tuple(problems))


def _failures(complaints: str) -> list[tuple[str, str]]:
    _, *parts = re.split(r"Error while importing module '[\w.]*?(\w+)'\n", complaints)
    return [(name, trace.strip().splitlines()[-1]) for name, trace in zip(parts[::2], parts[1::2], strict=True)]


def fall_back_on_ipv4(stall_seconds: float) -> None:
    """For the whole process, since yt-dlp has no hook for how it connects."""
    urllib3.util.connection.create_connection = _Connector(min(_PATIENCE_SECONDS, stall_seconds / 3))


class _Connector:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        # Kept to for as long as it works, because a stream's address is tied to the IP address that asked for it.
        self._family: socket.AddressFamily | None = None

    def __call__(self, address: tuple[str, int], timeout: Any = None, *more: Any, **options: Any) -> socket.socket:
        host, port = address
        found = socket.getaddrinfo(
            host.strip("[]"), port, urllib3.util.connection.allowed_gai_family(), socket.SOCK_STREAM
        )
        targets = [(family, str(place[0])) for family, *_, place in found]
        first = next((target for target in targets if target[0] == self._family), targets[0])
        others = [target for target in targets if target[0] != first[0]]
        tries = [(first, self._patience)] if others else []
        tries += [(target, timeout) for target in dict.fromkeys(others + targets)]
        for (family, ip), seconds in tries:
            try:
                connection = _connect((ip, port), seconds, *more, **options)
            except OSError as error:
                last_error = error
                continue
            # urllib3 leaves Nagle's algorithm on for a proxy, where the body of each POST then waits 40 ms.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if others:
                self._family = family
                connection.settimeout(timeout if isinstance(timeout, int | float) else None)
            return connection
        raise last_error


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
