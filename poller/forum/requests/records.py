"""A record of every post that asked for songs. It is kept for good, so that no backfill repeats a request."""

import threading
from datetime import date
from enum import StrEnum, auto
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from poller.forum.discourse.client import ForumError
from roadie.base.files import read_fresh, write_atomically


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
