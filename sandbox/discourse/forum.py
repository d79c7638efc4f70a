"""The forum's posts, and the three ways in which versions of Discourse page through them."""

import threading
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto

from sandbox.discourse.bus import Bus
from sandbox.discourse.clock import Clock, RealClock

PAGE_SIZE = 50


class Paging(Enum):
    OLD = auto()  # The 50 ids up to `before`, less those that are invisible.
    LATER = auto()  # The 50 visible posts up to and including `before`.
    TODAY = auto()  # The 50 visible posts below `before`.


class Visibility(Enum):
    VISIBLE = auto()
    PRIVATE = auto()  # A message, or a post in a category that the bot can't see.
    HIDDEN = auto()  # Flagged, until a moderator reveals it.
    UNCOMMITTED = auto()  # It has its id, but its transaction is still open.
    DELETED = auto()


@dataclass
class Post:
    id: int
    raw: str | None
    topic_id: int
    category_id: int
    post_number: int
    reply_to_post_number: int | None
    username: str
    created_at: float  # On the forum's clock.
    dated: datetime  # The date that it shows.
    visibility: Visibility


class Forum:
    def __init__(self, paging: Paging = Paging.TODAY, *, clock: Clock | None = None, hold_seconds: float = 25) -> None:
        self.paging = paging
        self.clock = clock or RealClock()
        self.bus = Bus(self.clock, hold_seconds)
        self.posts: list[Post] = []
        self._topic_lengths: Counter[int] = Counter()
        self._lock = threading.Lock()

    def post(
        self,
        raw: str | None = "See you all at the party.",
        *,
        topic_id: int = 1,
        category_id: int = 1,
        username: str = "member",
        reply_to_post_number: int | None = None,
        visibility: Visibility = Visibility.VISIBLE,
        dated: datetime | None = None,
    ) -> Post:
        """Add a post. With `raw=None`, it is listed without its text."""
        with self._lock:
            self._topic_lengths[topic_id] += 1
            post = Post(
                id=len(self.posts) + 1,
                raw=raw,
                topic_id=topic_id,
                category_id=category_id,
                post_number=self._topic_lengths[topic_id],
                reply_to_post_number=reply_to_post_number,
                username=username,
                created_at=self.clock.now(),
                dated=dated or datetime.now(UTC),
                visibility=visibility,
            )
            self.posts.append(post)
        if visibility is Visibility.VISIBLE:
            self.bus.publish(topic_id)
        return post

    def skip_ids(self, count: int) -> None:
        """Spend ids on private messages."""
        for _ in range(count):
            self.post(topic_id=0, visibility=Visibility.PRIVATE)

    def delete(self, post: Post) -> None:
        post.visibility = Visibility.DELETED

    def reveal(self, post: Post) -> None:
        """Commit or unhide a post. Only a commit is announced on the bus."""
        committed = post.visibility is Visibility.UNCOMMITTED
        post.visibility = Visibility.VISIBLE
        if committed:
            self.bus.publish(post.topic_id)

    def visible_posts(self) -> list[Post]:
        return _visible(self.posts)

    def page(self, before: int | None) -> list[Post]:
        """What `/posts.json` lists, newest first."""
        if self.paging is Paging.OLD:
            highest = self._last_stored_id() if before is None else before
            return _visible(self.posts[max(highest - PAGE_SIZE, 0) : highest])[::-1]
        if before is not None and self.paging is Paging.TODAY:
            before -= 1
        return _visible(self.posts[:before])[-PAGE_SIZE:][::-1]

    def _last_stored_id(self) -> int:
        absent = (Visibility.UNCOMMITTED, Visibility.DELETED)
        return next((post.id for post in reversed(self.posts) if post.visibility not in absent), 0)


def _visible(posts: list[Post]) -> list[Post]:
    return [post for post in posts if post.visibility is Visibility.VISIBLE]
