"""The forum's endpoints, as a function from a request to a response. No sockets here."""

import json
import math
import re
import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit

from sandbox.discourse import reply_rules
from sandbox.discourse.bus import CHANNEL
from sandbox.discourse.forum import Forum, Post
from sandbox.discourse.keys import BOT, Key, Keys


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Visit:
    at: float
    method: str
    path: str
    status: int


class Api:
    def __init__(self, forum: Forum, *, subfolder: str = "") -> None:
        self.forum = forum
        self.subfolder = subfolder
        self.keys = Keys()
        self.bot_is_staff = False
        self.replies_need_approval = False
        self.plain_text_429 = False
        self.awaiting_approval: list[str] = []
        self.faults: deque[Response] = deque()  # The next requests get these instead of their answers.
        self.visits: list[Visit] = []  # Every request that has been answered.
        self._lock = threading.Lock()

    def respond(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        arrived, address = self.forum.clock.now(), urlsplit(url)
        key = self.keys.find({name.lower(): value for name, value in headers.items()})
        response = self._turn_away(key) or self._route(f"{method} {address.path}", address.query, body, key)
        self.visits.append(Visit(arrived, method, address.path, response.status))
        return response

    def _turn_away(self, key: Key | None) -> Response | None:
        with self._lock:
            if self.faults:
                return self.faults.popleft()
            wait = key.spend(self.forum.clock.now()) if key else 0
        return self._too_many(wait) if wait else None

    def _route(self, route: str, query: str, body: bytes, key: Key | None) -> Response:
        try:
            if route == f"GET {self.subfolder}/posts.json":
                return self._list_posts(query) if key else _forbidden()
            if route == f"POST {self.subfolder}/posts.json":
                return self._reply(json.loads(body)) if key and key.may_reply else _forbidden()
            if re.fullmatch(rf"POST {re.escape(self.subfolder)}/message-bus/[^/]+/poll", route):
                # The bus takes a rejected key for an anonymous visitor, and doesn't say so.
                return self._poll(json.loads(body)) if key is None or key.may_use_bus else _forbidden()
        except (KeyError, TypeError, ValueError):
            return _error(400, "Invalid parameters")
        return _error(404, "Not found")

    def _list_posts(self, query: str) -> Response:
        before = parse_qs(query).get("before")
        page = self.forum.page(max(int(before[0]), 1) if before else None)
        return _json(200, {"latest_posts": [_describe(post) for post in page]})

    def _poll(self, subscriptions: dict[str, Any]) -> Response:
        return _json(200, self.forum.bus.poll(int(subscriptions[CHANNEL])))

    def _reply(self, form: dict[str, Any]) -> Response:
        raw, topic_id = form["raw"], int(form["topic_id"])
        if objection := reply_rules.objection(self.forum, raw, topic_id, staff=self.bot_is_staff):
            return _error(422, objection)
        if wait := reply_rules.seconds_until_next_reply(self.forum):
            return self._too_many(wait)
        if self.replies_need_approval:
            self.awaiting_approval.append(raw)
            return _json(200, {"action": "enqueued", "success": True})
        category_id = next(post.category_id for post in self.forum.posts if post.topic_id == topic_id)
        post = self.forum.post(
            raw,
            topic_id=topic_id,
            category_id=category_id,
            username=BOT,
            reply_to_post_number=form.get("reply_to_post_number"),
        )
        return _json(200, _describe(post))

    def _too_many(self, wait: float) -> Response:
        headers = {"Retry-After": str(math.ceil(wait))}
        if self.plain_text_429:
            return Response(429, b"Too many requests.\n", {"Content-Type": "text/plain", **headers})
        response = _error(429, "Too many requests")
        return Response(429, response.body, {**response.headers, **headers})


def _describe(post: Post) -> dict[str, Any]:
    return {
        "id": post.id,
        "topic_id": post.topic_id,
        "category_id": post.category_id,
        "post_number": post.post_number,
        "created_at": post.dated.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "username": post.username,
        "yours": post.username == BOT,
        **({} if post.raw is None else {"raw": post.raw}),
    }


def _json(status: int, content: object) -> Response:
    return Response(status, json.dumps(content).encode(), {"Content-Type": "application/json"})


def _error(status: int, message: str) -> Response:
    return _json(status, {"errors": [message]})


def _forbidden() -> Response:
    return _error(403, "The API username or key is invalid, or may not do this")
