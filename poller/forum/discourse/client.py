"""The three Discourse calls that the bot makes: list posts, poll the message bus, and reply."""

import json
import threading
import uuid
from functools import partial
from itertools import count
from typing import Any, Self, TypeVar

from pydantic import BaseModel, RootModel, ValidationError

from poller.forum.discourse.cursor import Post
from poller.forum.discourse.pacing import DAY, Clock, Pacer
from poller.forum.discourse.transport import (
    Credentials,
    ForumRefused,
    ForumUnavailable,
    ReplyRefused,
    Request,
    Response,
    Transport,
    send_over_http,
)
from roadie.base.waiting import retry_after

MAX_QUOTED_CHARACTERS = 200
HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "Roadie",
    "Dont-Chunk": "true",  # Makes the bus answer with one JSON list instead of a stream.
}

Body = TypeVar("Body", bound=BaseModel)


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
        self.quota = credentials.quota
        self._credentials = credentials
        self._transport = transport
        self._pacer = Pacer(self.quota, clock)
        self._bus_path = f"/message-bus/{uuid.uuid4().hex}/poll"
        self._bus_sequence = count(1)

    @classmethod
    def over_http(cls, url: str, credentials: Credentials, stop: threading.Event) -> Self:
        """A client whose calls raise `Stopped` as soon as `stop` is set."""
        return cls(url, credentials, Clock(stop), partial(send_over_http, stop=stop))

    def posts(self, before: int | None = None) -> list[Post]:
        """The newest page, or the one that ends at `before`. Only some versions include that id itself."""
        self._pacer.take_turn()
        response = self._send("GET", "/posts.json" if before is None else f"/posts.json?before={before}")
        return self._read(response, _Page).latest_posts

    def poll_bus(self, last_id: int) -> int:
        """Wait for news after message `last_id`, and return the id to ask with next. Start with -1."""
        # Hearing of a post is no use without a request left to read it.
        self._pacer.take_turn(spare=1)
        subscription = {"/latest": last_id, "__seq": next(self._bus_sequence)}
        response = self._send("POST", self._bus_path, subscription)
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
        self._pacer.take_turn()
        form = {"raw": raw, "topic_id": topic_id, "reply_to_post_number": reply_to_post_number}
        response = self._send("POST", "/posts.json", form)
        if 400 <= response.status < 500 and response.status != 429:
            raise ReplyRefused(f"The forum refused a reply in topic {topic_id} ({self._describe(response)}).")
        return self._read(response, _Receipt).action != "enqueued"

    def _send(self, method: str, path: str, content: object = None) -> Response:
        body = b"" if content is None else json.dumps(content).encode()
        return self._transport(Request(method, self.url + path, HEADERS | self._credentials.headers, body))

    def _read(self, response: Response, shape: type[Body]) -> Body:
        if response.status in (401, 403):
            raise ForumRefused(
                f"The forum at {self.url} refused the bot ({self._describe(response)}). "
                "Check the API key and the username, or ask the forum's admins."
            )
        if response.status != 200:
            raise ForumUnavailable(
                f"The forum at {self.url} answered {self._describe(response)}.",
                retry_after(response.headers, longest=DAY),
            )
        try:
            return shape.model_validate_json(response.body)
        except ValidationError:
            raise ForumUnavailable(f"{self.url} didn't answer as Discourse does. Check the forum's address.") from None

    def _describe(self, response: Response) -> str:
        # The forum, or a proxy before it, may echo the key.
        cause = _cause(response).replace(self._credentials.key, "[key]")[:MAX_QUOTED_CHARACTERS]
        return f"HTTP {response.status}: {cause}" if cause else f"HTTP {response.status}"


def _cause(response: Response) -> str:
    if location := response.headers.get("Location"):
        return f"a redirect to {location.partition('?')[0]}, which the key must not follow. Check the forum's address"
    if response.status == 404:
        return "no such topic, or the forum's address is wrong or lacks its subfolder"
    try:
        return " ".join("; ".join(_Complaint.model_validate_json(response.body).errors).split())
    except ValidationError:
        return ""
