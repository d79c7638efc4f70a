"""Preview clips, in their own folder and under their own ceiling."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from redis import Redis

from roadie.base.files import move_into_place, open_fresh
from roadie.library.last_used import Plays
from roadie.library.storage import Storage
from roadie.model.tracks import file_stem, id_of_stem

_SIZE_KEY = "roadie:previews:bytes"


@dataclass(frozen=True)
class Stored:
    external_id: str
    size_bytes: int
    used_at: float


def choose_evictions(stored: Iterable[Stored], ceiling: int) -> list[str]:
    """The least recently used, until the rest fit. The most recent always stays."""
    by_age = sorted(stored, key=lambda item: item.used_at)
    excess = sum(item.size_bytes for item in by_age) - ceiling
    evicted = []
    for item in by_age[:-1]:
        if excess <= 0:
            break
        evicted.append(item.external_id)
        excess -= item.size_bytes
    return evicted


class Previews:
    def __init__(self, storage: Storage, redis: Redis) -> None:
        self._storage = storage
        self._redis = redis
        self.plays = Plays(redis, "previews")

    def path(self, external_id: str) -> Path:
        return self._storage.previews / f"{file_stem(external_id)}.mp4"

    def has(self, external_id: str) -> bool:
        with suppress(FileNotFoundError):
            os.close(open_fresh(self.path(external_id)))
            return True
        return False

    def publish(self, external_id: str, clip: Path) -> None:
        move_into_place(clip, self.path(external_id))

    def evict(self, ceiling: int, keep: str) -> None:
        stored = self._list(keep)
        evicted = choose_evictions(stored, ceiling)
        for external_id in evicted:
            self.path(external_id).unlink(missing_ok=True)
        self.plays.forget(evicted)
        self._redis.set(_SIZE_KEY, sum(item.size_bytes for item in stored if item.external_id not in evicted))

    def size_bytes(self) -> int:
        """As the last eviction left it, so that asking costs no listing."""
        if (size := self._redis.get(_SIZE_KEY)) is None:
            size = str(sum(item.size_bytes for item in self._list()))
            self._redis.set(_SIZE_KEY, size, nx=True)
        return int(size)

    def _list(self, newest: str = "") -> list[Stored]:
        played = self.plays.times() | {newest: float("inf")}
        stored = []
        for path in self._storage.previews.iterdir():
            # Another worker may be evicting too.
            with suppress(FileNotFoundError):
                if external_id := id_of_stem(path.stem):
                    status = path.stat()
                    stored.append(Stored(external_id, status.st_size, max(status.st_mtime, played.get(external_id, 0))))
        return stored
