"""One HTTP exchange with the forum."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

import requests

from poller.forum.discourse.clock import Stopped
from poller.forum.discourse.errors import ForumUnavailable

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
    outcome: Future[Response] = Future()
    threading.Thread(target=_exchange, args=(request, outcome), name="forum-request", daemon=True).start()
    while not wait([outcome], STOP_CHECK_SECONDS).done:
        if stop.is_set():
            raise Stopped
    return outcome.result()


def _exchange(request: Request, outcome: Future[Response]) -> None:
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
        outcome.set_result(Response(response.status_code, response.headers, response.content))
    except Exception as error:
        outcome.set_exception(ForumUnavailable(f"Can't reach the forum: {error}"))
