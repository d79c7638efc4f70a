"""Preview clips, in their own folder and under their own ceiling."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from redis import Redis

from roadie.base.files import exists_fresh, move_into_place
from roadie.library.eviction import Stored, choose_evictions
from roadie.library.last_used import LastUsed
from roadie.library.storage import Storage
from roadie.model.tracks import file_stem, id_of_stem

_SIZE_KEY = "roadie:previews:bytes"


class Previews:
    def __init__(self, storage: Storage, redis: Redis) -> None:
        self._storage = storage
        self._redis = redis
        self.last_used = LastUsed(redis, "previews")

    def path(self, external_id: str) -> Path:
        return self._storage.previews / f"{file_stem(external_id)}.mp4"

    def has(self, external_id: str) -> bool:
        return exists_fresh(self.path(external_id))

    def publish(self, external_id: str, clip: Path) -> None:
        move_into_place(clip, self.path(external_id))

    def delete(self, external_ids: Collection[str]) -> None:
        for external_id in external_ids:
            self.path(external_id).unlink(missing_ok=True)
        self.last_used.forget(external_ids)
        self._redis.delete(_SIZE_KEY)

    def evict(self, ceiling: int, keep: str) -> None:
        stored = self._list(keep)
        evicted = choose_evictions(stored, ceiling)
        for external_id in evicted:
            self.path(external_id).unlink(missing_ok=True)
        self.last_used.forget(evicted)
        self._redis.set(_SIZE_KEY, sum(item.size_bytes for item in stored if item.name not in evicted))

    def size_bytes(self) -> int:
        """As the last eviction left it, so that asking costs no listing."""
        if (size := self._redis.get(_SIZE_KEY)) is None:
            size = str(sum(item.size_bytes for item in self._list()))
            self._redis.set(_SIZE_KEY, size, nx=True)
        return int(size)

    def _list(self, newest: str = "") -> list[Stored]:
        played = self.last_used.times() | {newest: float("inf")}
        stored = []
        for path in self._storage.previews.iterdir():
            # Another worker may be evicting too.
            with suppress(FileNotFoundError):
                if external_id := id_of_stem(path.stem):
                    status = path.stat()
                    stored.append(Stored(external_id, status.st_size, max(status.st_mtime, played.get(external_id, 0))))
        return stored
