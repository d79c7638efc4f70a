"""Connects over whichever of IPv6 and IPv4 works, without waiting out a whole timeout on the other."""

import socket
from typing import Any

import urllib3.util.connection

# Long enough for one lost packet to be sent again.
_PATIENCE_SECONDS = 1.5

_connect = urllib3.util.connection.create_connection


def install(stall_seconds: float) -> None:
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
