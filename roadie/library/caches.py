"""What nobody has queued: previews, and songs fetched ahead. Each has a ceiling, and both make room for a real song."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from redis import Redis

from roadie.base.connection import redis_time
from roadie.base.counters import Batcher
from roadie.base.files import exists_fresh, move_into_place, read_fresh, write_atomically
from roadie.library.storage import Storage
from roadie.model.tracks import TRACK_JSON, Track, file_stem, id_of_stem

_PREVIEW_BYTES = "roadie:previews:bytes"
_SPENT = "roadie:prefetch:spent"
_HOUR = 3600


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
    """A folder with a video for each id, and perhaps a description. Any other file there is left alone."""

    def __init__(self, folder: Path, redis: Redis) -> None:
        self._folder = folder
        self._redis = redis

    def path(self, external_id: str) -> Path:
        return self._folder / f"{file_stem(external_id)}.mp4"

    def has(self, external_id: str) -> bool:
        return exists_fresh(self.path(external_id))

    def delete(self, external_ids: Collection[str]) -> None:
        for path in map(self.path, external_ids):
            path.unlink(missing_ok=True)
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

    def evict(self, ceiling: int, keep: str) -> None:
        stored = (Stored(keep, it.size_bytes, float("inf")) if it.name == keep else it for it in self.stored())
        self.delete(choose_evictions(stored, ceiling))

    def _used_at(self) -> dict[str, float]:
        return {}


class Previews(Cache):
    def __init__(self, storage: Storage, redis: Redis) -> None:
        super().__init__(storage.previews, redis)
        self.last_used = LastUsed(redis, "previews")

    def publish(self, external_id: str, clip: Path) -> None:
        move_into_place(clip, self.path(external_id))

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


class Prefetched(Cache):
    """Songs that were fetched after a preview, in case a guest queues them. Nothing here is synced or served."""

    def __init__(self, storage: Storage, redis: Redis) -> None:
        super().__init__(storage.prefetched, redis)

    def put(self, track: Track, song: Path, ceiling: int) -> None:
        path = self.path(track.external_id)
        write_atomically(path.with_suffix(".json"), TRACK_JSON.dump_json(track), song.parent)
        move_into_place(song, path)
        self.evict(ceiling, keep=track.external_id)

    def take(self, external_id: str, folder: Path) -> tuple[Track, Path] | None:
        """Move the song into `folder`, if it is here."""
        path = self.path(external_id)
        with suppress(FileNotFoundError, ValueError):
            track = TRACK_JSON.validate_json(read_fresh(path.with_suffix(".json")))
            song = path.rename(folder / path.name)
            path.with_suffix(".json").unlink(missing_ok=True)
            return track, song
        return None

    def spend(self, external_id: str, size: int, most_per_hour: int) -> str | None:
        """Its entry, if the hour's bytes allow it. It is counted first, so that two workers can't both squeeze in."""
        entry, total = self._note(external_id, size)
        if total > most_per_hour:
            self._redis.zrem(_SPENT, entry)
            return None
        return entry

    def correct(self, entry: str, size: int) -> None:
        """What really came, in place of the estimate."""
        self._note(entry.split()[0], size)
        self._redis.zrem(_SPENT, entry)

    def refund(self, external_id: str) -> int:
        entries = [entry for entry, _ in self._redis.zscan_iter(_SPENT, f"{external_id} *")]
        return sum(_size(entry) for entry in entries if self._redis.zrem(_SPENT, entry))

    def _note(self, external_id: str, size: int) -> tuple[str, int]:
        """Its entry, and the hour's bytes with it."""
        now = redis_time(self._redis)
        entry = f"{external_id} {now} {size}"
        with self._redis.pipeline() as pipeline:
            pipeline.zremrangebyscore(_SPENT, 0, now - _HOUR)
            pipeline.zadd(_SPENT, {entry: now})
            pipeline.expire(_SPENT, _HOUR)
            pipeline.zrange(_SPENT, 0, -1)
            return entry, sum(map(_size, pipeline.execute()[-1]))


def _size(entry: str) -> int:
    return int(entry.split()[-1])
