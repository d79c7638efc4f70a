"""Turns the song requests in a post into a batch of preloads, and keeps a record of them for good."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum, auto
from pathlib import Path
from typing import Literal

import structlog
from pydantic import BaseModel, ValidationError

from poller.forum.discourse.client import ForumError, Post
from poller.forum.discourse.follower import Backpressure
from poller.forum.requests.reading import SongRequest, find_requests
from roadie.base.counters import Counters
from roadie.base.files import read_fresh, write_atomically
from roadie.model.links import Link
from roadie.preloads.batches import Preloads
from roadie.preloads.lists import Wish
from roadie.settings.groups import ForumSettings

log = structlog.get_logger()

BATCH_PREFIX = "forum-"
# The poller rereads every unfinished batch twice a second, so a backfill must not pile them up.
MAX_OPEN_BATCHES = 50
# A backfill must not wake old topics.
REPLY_WITHIN = timedelta(days=7)


class Decline(StrEnum):
    PLAYLIST = auto()  # One link that could be thousands of songs.
    OVER_POST_CAP = auto()
    OVER_DAY_CAP = auto()


class Reply(StrEnum):
    OWED = auto()
    IN_DOUBT = auto()  # It was about to be sent, and may have arrived.
    SETTLED = auto()  # Sent, refused, or never wanted.


class Entry(BaseModel, frozen=True):
    version: Literal[1] = 1
    post_id: int
    topic_id: int
    post_number: int
    username: str | None
    day: date
    taken: int
    batch_id: str | None  # None if no request was taken.
    declined: dict[Decline, tuple[str, ...]]
    reply: Reply


class Records:
    """A file for each post, all read once. Only the process that leads may open them. Threads may share them."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._lock = threading.Lock()
        entries = (_read(path) for path in folder.iterdir() if path.suffix == ".json" and path.stem.isdecimal())
        self._entries = {entry.post_id: entry for entry in entries}

    def __contains__(self, post_id: int) -> bool:
        return post_id in self._entries

    def store(self, entry: Entry) -> None:
        write_atomically(self._folder / f"{entry.post_id}.json", entry.model_dump_json().encode())
        with self._lock:
            self._entries[entry.post_id] = entry

    def taken_on(self, day: date, username: str | None) -> int:
        with self._lock:
            return sum(it.taken for it in self._entries.values() if it.day == day and it.username == username)

    def awaiting(self, reply: Reply) -> list[Entry]:
        """Oldest first."""
        with self._lock:
            return sorted((it for it in self._entries.values() if it.reply is reply), key=lambda it: it.post_id)


def _read(path: Path) -> Entry:
    """Going on without a record could repeat its requests."""
    try:
        return Entry.model_validate_json(read_fresh(path))
    except ValidationError:
        raise ForumError(f"{path} is damaged, or from a newer Roadie. Restore it, or delete it.") from None


@dataclass(frozen=True)
class Intake:
    settings: ForumSettings
    records: Records
    preloads: Preloads
    counters: Counters

    def handle(self, post: Post) -> None:
        if self._is_for_us(post) and (requests := find_requests(post.raw)):
            if sum(batch_id.startswith(BATCH_PREFIX) for batch_id in self.preloads.open_ids()) >= MAX_OPEN_BATCHES:
                raise Backpressure
            self._take(post, requests)
        self.counters.add("forum_posts")

    def _is_for_us(self, post: Post) -> bool:
        is_listed = post.topic_id in self.settings.forum_topics or post.category_id in self.settings.forum_categories
        return is_listed and not post.yours and post.id not in self.records

    def _take(self, post: Post, requests: list[SongRequest]) -> None:
        # The day of writing, so that a week's posts that are read at once don't count as one day's.
        day = post.created_at.astimezone(UTC).date()
        taken_that_day = self.records.taken_on(day, post.username)
        taken: list[SongRequest] = []
        declined: defaultdict[Decline, list[SongRequest]] = defaultdict(list)
        for request in requests:
            if isinstance(request, Link) and request.kind == "playlist":
                declined[Decline.PLAYLIST].append(request)
            elif taken_that_day + len(taken) >= self.settings.forum_songs_per_day:
                declined[Decline.OVER_DAY_CAP].append(request)
            elif len(taken) >= self.settings.forum_songs_per_post:
                declined[Decline.OVER_POST_CAP].append(request)
            else:
                taken.append(request)

        # The batch comes first. After a crash between the two writes, adding it again changes nothing.
        batch_id = self._preload(post, taken) if taken else None
        wants_reply = self.settings.forum_replies and datetime.now(UTC) - post.created_at < REPLY_WITHIN
        entry = Entry(
            post_id=post.id,
            topic_id=post.topic_id,
            post_number=post.post_number,
            username=post.username,
            day=day,
            taken=len(taken),
            batch_id=batch_id,
            declined={reason: tuple(map(_text, some)) for reason, some in declined.items()},
            reply=Reply.OWED if wants_reply else Reply.SETTLED,
        )
        self.records.store(entry)
        counts = {"accepted": len(taken)} | {reason.value: len(some) for reason, some in declined.items()}
        for result, count in counts.items():
            self.counters.add("forum_requests", count, result=result)
        log.info("Song requests from the forum", post=post.id, username=post.username, **counts)

    def _preload(self, post: Post, requests: list[SongRequest]) -> str:
        wishes = [
            Wish(place, _text(request), request if isinstance(request, Link) else None, problem=None)
            for place, request in enumerate(requests, start=1)
        ]
        origin = f"{post.username or 'someone'} on the forum (topic {post.topic_id}, post {post.post_number})"
        # With the time, since an earlier forum's post may have had the same id.
        return self.preloads.add(wishes, origin, f"{BATCH_PREFIX}{post.id}-{post.created_at:%Y%m%d%H%M%S}").id


def _text(request: SongRequest) -> str:
    return request.url if isinstance(request, Link) else request.query
