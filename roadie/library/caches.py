"""What nobody has queued: previews, and songs fetched ahead. Each has a ceiling, and both make room for a real song."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from pathlib import Path
from typing import Literal

from redis import Redis, RedisError

from roadie.base.connection import redis_time
from roadie.base.counters import Batcher
from roadie.base.files import delete_even_if_open, exists_fresh, move_into_place, read_fresh, write_atomically
from roadie.base.records import Allowance
from roadie.library.storage import Storage
from roadie.model.tracks import TRACK_JSON, Track, file_stem, id_of_stem

_PREVIEW_BYTES = "roadie:previews:bytes"
_MADE, _MADE_SECONDS = "roadie:prefetch:made:{}", 30 * 86400


@dataclass(frozen=True)
class Stored:
    name: str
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
        evicted.append(item.name)
        excess -= item.size_bytes
    return evicted


class LastUsed:
    """When each song or preview was last served."""

    def __init__(self, redis: Redis, shelf: Literal["library", "previews"]) -> None:
        self._redis = redis
        self._key = f"roadie:plays:{shelf}"
        self._batcher = Batcher(self._write)

    def note(self, external_id: str) -> None:
        self._batcher.add(external_id, 1)

    def times(self) -> dict[str, float]:
        return {str(name): float(at) for name, at in self._redis.zscan_iter(self._key, count=1000)}

    def of(self, external_id: str) -> float:
        return self._redis.zscore(self._key, external_id) or 0

    def latest(self) -> float:
        return max((float(entry[1]) for entry in self._redis.zrange(self._key, -1, -1, withscores=True)), default=0)

    def restore(self, times: Mapping[str, float]) -> None:
        """Those that Redis has are kept."""
        if times:
            self._redis.zadd(self._key, dict(times), nx=True)

    def forget(self, external_ids: Iterable[str]) -> None:
        if names := list(external_ids):
            self._redis.zrem(self._key, *names)

    def _write(self, batch: Counter[str]) -> None:
        self._redis.zadd(self._key, dict.fromkeys(batch, redis_time(self._redis)))


class Cache:
    """A folder with a video and a description for each id. Any other file there is left alone."""

    def __init__(self, folder: Path, redis: Redis) -> None:
        self._folder = folder
        self._redis = redis

    def path(self, external_id: str) -> Path:
        return self._folder / f"{file_stem(external_id)}.mp4"

    def has(self, external_id: str) -> bool:
        return exists_fresh(self.path(external_id))

    def description(self, external_id: str) -> Track | None:
        with suppress(FileNotFoundError, ValueError):
            return TRACK_JSON.validate_json(read_fresh(self.path(external_id).with_suffix(".json")))
        return None

    def put(self, track: Track, video: Path, ceiling: int) -> None:
        path = self.path(track.external_id)
        delete_even_if_open(path)  # So that an old video never has the new description.
        write_atomically(path.with_suffix(".json"), TRACK_JSON.dump_json(track), video.parent)
        move_into_place(video, path)
        with suppress(RedisError):  # The next one evicts what this one couldn't.
            stored = (replace(it, used_at=math.inf) if it.name == track.external_id else it for it in self.stored())
            self.delete(choose_evictions(stored, ceiling))

    def delete(self, external_ids: Collection[str]) -> None:
        for path in map(self.path, external_ids):
            delete_even_if_open(path)
            path.with_suffix(".json").unlink(missing_ok=True)

    def stored(self) -> list[Stored]:
        """The next to go comes first. Half a pair, which a crash may leave, goes in its turn."""
        sizes, times = Counter[str](), {}
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):  # Another worker may be evicting too.
                if path.suffix in (".mp4", ".json") and (external_id := id_of_stem(path.stem)):
                    sizes[external_id] += (status := path.stat()).st_size
                    times[external_id] = status.st_mtime
        used = self._used_at()
        stored = (Stored(it, sizes[it], max(at, used.get(it, 0))) for it, at in times.items())
        return sorted(stored, key=lambda it: it.used_at)

    def _used_at(self) -> dict[str, float]:
        return {}


class Previews(Cache):
    def __init__(self, storage: Storage, redis: Redis) -> None:
        super().__init__(storage.previews, redis)
        self.last_used = LastUsed(redis, "previews")

    def delete(self, external_ids: Collection[str]) -> None:
        super().delete(external_ids)
        self.last_used.forget(external_ids)
        self._redis.delete(_PREVIEW_BYTES)

    def size_bytes(self) -> int:
        """Remembered until the next change, so that a scrape costs no listing."""
        if (size := self._redis.get(_PREVIEW_BYTES)) is None:
            size = str(sum(item.size_bytes for item in self.stored()))
            self._redis.set(_PREVIEW_BYTES, size, nx=True)
        return int(size)

    def _used_at(self) -> dict[str, float]:
        return self.last_used.times()


class Reason(StrEnum):
    """For a prefetch."""

    PREVIEWED = auto()
    GUESSED = auto()


class Prefetched(Cache):
    """Songs that were made ahead, in case a guest queues them. Nothing here is synced or served."""

    def __init__(self, storage: Storage, redis: Redis) -> None:
        super().__init__(storage.prefetched, redis)
        self.spent = Allowance(redis, "roadie:prefetch:spent")

    def note_made(self, external_id: str, reason: Reason, cost: int) -> None:
        self._redis.set(_MADE.format(external_id), f"{reason} {cost}", ex=_MADE_SECONDS)

    def note_queued(self, external_id: str) -> tuple[Reason, int] | None:
        """The song was no waste, so the hour gets its bytes back. Returns why it was made, and what it cost."""
        for reason in Reason:
            self.spent.refund(f"{reason}:{external_id}")
        made = str(self._redis.getdel(_MADE.format(external_id)) or "").split()
        return (Reason(made[0]), int(made[1])) if made else None

    def take(self, external_id: str, folder: Path) -> tuple[Track, Path] | None:
        """Move the song into `folder`, if it is here."""
        with suppress(FileNotFoundError):
            if track := self.description(external_id):
                song = self.path(external_id).rename(folder / "prefetched.mp4")
                self.delete([external_id])
                return track, song
        return None
