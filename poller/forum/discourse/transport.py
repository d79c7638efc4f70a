"""One signed HTTP exchange with the forum, and what can go wrong. Each message is for the owner, and holds no key."""

import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass, field

import requests

from poller.forum.discourse.pacing import ADMIN_QUOTA, USER_QUOTA, Quota, Stopped
from roadie.base import Trouble
from roadie.base.waiting import in_background

CONNECT_SECONDS = 10
READ_SECONDS = 60  # Well past the 25 s for which the forum holds a bus poll.
STOP_CHECK_SECONDS = 0.1


class ForumError(Trouble):
    pass


class ForumUnavailable(ForumError):
    """No usable answer this time. Try again, but not within `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ForumRefused(ForumError):
    """The forum won't let the bot in. Asking again would be working around its admins."""


class ReplyRefused(ForumError):
    """The forum won't take this reply. Reading can go on."""


class CursorError(ForumError):
    """The cursor can't be read or stored. Going on would skip or repeat posts."""


class NowhereToStop(ForumError):
    """A backfill runs up to the newest post, and the forum shows none."""


class RecordError(ForumError):
    """A record of earlier requests can't be read. Going on could repeat them."""


@dataclass(frozen=True)
class Credentials:
    """An admin key acts as the user that it is given. A key without a username is a user key."""

    key: str = field(repr=False)
    username: str | None = None

    def __post_init__(self) -> None:
        # requests quotes a malformed header in its error, which would put the key in the log.
        if not re.fullmatch(r"[!-~]+", self.key):
            raise ForumError(
                "The forum's API key is empty, or has a space or a character that no key has. Copy it again."
            )

    @property
    def headers(self) -> dict[str, str]:
        if self.username:
            return {"Api-Key": self.key, "Api-Username": self.username}
        return {"User-Api-Key": self.key}

    @property
    def quota(self) -> Quota:
        return ADMIN_QUOTA if self.username else USER_QUOTA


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
