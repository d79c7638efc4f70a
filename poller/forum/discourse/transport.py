"""One HTTP exchange with the forum."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass, field

import requests

from poller.forum.discourse.clock import Stopped
from poller.forum.discourse.errors import ForumUnavailable
from roadie.base.probe import in_background

CONNECT_SECONDS = 10
READ_SECONDS = 60  # Well past the 25 s for which the forum holds a bus poll.
STOP_CHECK_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


Transport = Callable[[Request], Response]


def send_over_http(request: Request, stop: threading.Event) -> Response:
    """A blocked socket can't be interrupted, so the exchange has a thread of its own, which a stop abandons."""
    if stop.is_set():
        raise Stopped
    outcome = in_background(lambda: _exchange(request))
    while not wait([outcome], STOP_CHECK_SECONDS).done:
        if stop.is_set():
            raise Stopped
    return outcome.result()


def _exchange(request: Request) -> Response:
    try:
        response = requests.request(
            request.method,
            request.url,
            # As bytes, because a username can be in any script.
            headers={name: value.encode() for name, value in request.headers.items()},
            data=request.body,
            timeout=(CONNECT_SECONDS, READ_SECONDS),
            # requests would carry the key's header to any host.
            allow_redirects=False,
        )
        return Response(response.status_code, response.headers, response.content)
    except Exception as error:
        raise ForumUnavailable(f"Can't reach the forum: {error}") from None
