"""The three Discourse calls that the bot makes: list posts, poll the message bus, and reply."""

import json
import re
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, Self, TypeVar

import requests
from pydantic import AwareDatetime, BaseModel, RootModel, ValidationError
from requests import Request, Response

from poller.forum.discourse.pacing import ADMIN_QUOTA, DAY, USER_QUOTA, Clock, Pacer, Stopped
from roadie.base import Trouble
from roadie.base.waiting import in_background, retry_after

CONNECT_SECONDS = 10
READ_SECONDS = 60  # Well past the 25 s for which the forum holds a bus poll.
STOP_CHECK_SECONDS = 0.1
MAX_QUOTED_CHARACTERS = 200
HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "Roadie",
    "Dont-Chunk": "true",  # Makes the bus answer with one JSON list instead of a stream.
}

Body = TypeVar("Body", bound=BaseModel)
Transport = Callable[[Request], Response]


class ForumError(Trouble):
    """Its message is for the owner, and holds no key."""


class ForumUnavailable(ForumError):
    """No usable answer this time. Try again, but not within `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ForumRefused(ForumError):
    """The forum won't let the bot in. Asking again would be working around its admins."""


class ReplyRefused(ForumError):
    """The forum won't take this reply. Reading can go on."""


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


class Post(BaseModel, frozen=True):
    id: int
    topic_id: int
    post_number: int
    created_at: AwareDatetime
    category_id: int | None = None
    username: str | None = None  # None when the account was deleted.
    raw: str = ""  # The markdown as typed. Empty when the forum withholds it.
    yours: bool = False  # The bot wrote it.


class _Page(BaseModel):
    latest_posts: list[Post]


class _Message(BaseModel):
    channel: str
    message_id: int
    data: Any = None


class _Receipt(BaseModel):
    action: str | None = None


class _Complaint(BaseModel):
    errors: list[str]


class ForumClient:
    """Each call waits for its turn in the key's quota, and is tried once. Threads may share one client."""

    def __init__(self, url: str, credentials: Credentials, clock: Clock, transport: Transport) -> None:
        self.url = url.rstrip("/")
        self.clock = clock
        self.quota = ADMIN_QUOTA if credentials.username else USER_QUOTA
        self._credentials = credentials
        self._transport = transport
        self._pacer = Pacer(self.quota, clock)
        self._bus_path = f"/message-bus/{uuid.uuid4().hex}/poll"
        self._bus_sequence = count(1)

    @classmethod
    def over_http(cls, url: str, credentials: Credentials, stop: threading.Event) -> Self:
        """A client whose calls raise `Stopped` as soon as `stop` is set."""
        return cls(url, credentials, Clock(stop), partial(_send_over_http, stop=stop))

    def posts(self, before: int | None = None) -> list[Post]:
        """The newest page, or the one that ends at `before`. Only some versions include that id itself."""
        response = self._send("GET", "/posts.json" if before is None else f"/posts.json?before={before}")
        return self._read(response, _Page).latest_posts

    def poll_bus(self, last_id: int) -> int:
        """Wait for news after message `last_id`, and return the id to ask with next. Start with -1."""
        subscription = {"/latest": last_id, "__seq": next(self._bus_sequence)}
        # Hearing of a post is no use without a request left to read it.
        response = self._send("POST", self._bus_path, subscription, spare=1)
        for message in self._read(response, RootModel[list[_Message]]).root:
            match message.channel, message.data:
                case "/latest", _:
                    last_id = message.message_id
                case "/__status", {"/latest": int(current_id)}:
                    # It is lower than ours when the forum has lost its backlog.
                    last_id = current_id
        return last_id

    def reply(self, topic_id: int, raw: str, reply_to_post_number: int | None = None) -> bool:
        """Post a reply. False means that the forum took it, but holds it for a moderator."""
        form = {"raw": raw, "topic_id": topic_id, "reply_to_post_number": reply_to_post_number}
        response = self._send("POST", "/posts.json", form)
        if 400 <= response.status_code < 500 and response.status_code != 429:
            raise ReplyRefused(f"The forum refused a reply in topic {topic_id} ({self._describe(response)}).")
        return self._read(response, _Receipt).action != "enqueued"

    def _send(self, method: str, path: str, content: object = None, *, spare: int = 0) -> Response:
        self._pacer.take_turn(spare=spare)
        body = b"" if content is None else json.dumps(content).encode()
        return self._transport(Request(method, self.url + path, HEADERS | self._credentials.headers, data=body))

    def _read(self, response: Response, shape: type[Body]) -> Body:
        if response.status_code in (401, 403):
            raise ForumRefused(
                f"The forum at {self.url} refused the bot ({self._describe(response)}). "
                "Check the API key and the username, or ask the forum's admins."
            )
        if response.status_code != 200:
            raise ForumUnavailable(
                f"The forum at {self.url} answered {self._describe(response)}.",
                retry_after(response.headers, longest=DAY),
            )
        try:
            return shape.model_validate_json(response.content)
        except ValidationError:
            raise ForumUnavailable(f"{self.url} didn't answer as Discourse does. Check the forum's address.") from None

    def _describe(self, response: Response) -> str:
        # The forum, or a proxy before it, may echo the key.
        cause = _cause(response).replace(self._credentials.key, "[key]")[:MAX_QUOTED_CHARACTERS]
        return f"HTTP {response.status_code}: {cause}" if cause else f"HTTP {response.status_code}"


def _cause(response: Response) -> str:
    if location := response.headers.get("Location"):
        return f"a redirect to {location.partition('?')[0]}, which the key must not follow. Check the forum's address"
    if response.status_code == 404:
        return "no such topic, or the forum's address is wrong or lacks its subfolder"
    try:
        return " ".join("; ".join(_Complaint.model_validate_json(response.content).errors).split())
    except ValidationError:
        return ""


def _send_over_http(request: Request, stop: threading.Event) -> Response:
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
        return requests.request(
            request.method,
            request.url,
            # As bytes, because a username can be in any script.
            headers={name: value.encode() for name, value in request.headers.items()},
            data=request.data,
            timeout=(CONNECT_SECONDS, READ_SECONDS),
            # requests would carry the key's header to any host.
            allow_redirects=False,
        )
    except Exception as error:
        raise ForumUnavailable(f"Can't reach the forum: {error}") from None
