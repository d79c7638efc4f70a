"""Songs that were fetched after a preview, in case a guest queues them. Nothing here is synced or served."""

from contextlib import suppress
from pathlib import Path

from redis import Redis

from roadie.base.connection import redis_time
from roadie.base.files import move_into_place, read_fresh, write_atomically
from roadie.library.eviction import Stored, choose_evictions
from roadie.library.storage import Storage
from roadie.model.tracks import TRACK_JSON, Track, file_stem

_SPENT_KEY = "roadie:prefetch:spent"
_HOUR = 3600


class Prefetched:
    def __init__(self, storage: Storage, redis: Redis) -> None:
        self._folder = storage.prefetched
        self._redis = redis

    def has(self, external_id: str) -> bool:
        return self._path(external_id).exists()

    def put(self, track: Track, song: Path, ceiling: int) -> None:
        path = self._path(track.external_id)
        write_atomically(path.with_suffix(".json"), TRACK_JSON.dump_json(track), song.parent)
        move_into_place(song, path)
        # File by file, so that half a pair, which a crash may leave, goes in its turn.
        stored = []
        for other in (it for it in self._folder.iterdir() if it.suffix in (".mp4", ".json")):
            with suppress(FileNotFoundError):
                stored.append(Stored(other.name, (status := other.stat()).st_size, status.st_mtime))
        for name in choose_evictions(stored, ceiling):
            (self._folder / name).unlink(missing_ok=True)

    def take(self, external_id: str, folder: Path) -> tuple[Track, Path] | None:
        """Move the song into `folder`, if it is here."""
        path = self._path(external_id)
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
            self._redis.zrem(_SPENT_KEY, entry)
            return None
        return entry

    def correct(self, entry: str, size: int) -> None:
        """What really came, in place of the estimate."""
        self._note(entry.split()[0], size)
        self._redis.zrem(_SPENT_KEY, entry)

    def refund(self, external_id: str) -> int:
        entries = [entry for entry, _ in self._redis.zscan_iter(_SPENT_KEY, f"{external_id} *")]
        return sum(_size(entry) for entry in entries if self._redis.zrem(_SPENT_KEY, entry))

    def _note(self, external_id: str, size: int) -> tuple[str, int]:
        """Its entry, and the hour's bytes with it."""
        now = redis_time(self._redis)
        entry = f"{external_id} {now} {size}"
        with self._redis.pipeline() as pipeline:
            pipeline.zremrangebyscore(_SPENT_KEY, 0, now - _HOUR)
            pipeline.zadd(_SPENT_KEY, {entry: now})
            pipeline.expire(_SPENT_KEY, _HOUR)
            pipeline.zrange(_SPENT_KEY, 0, -1)
            return entry, sum(map(_size, pipeline.execute()[-1]))

    def _path(self, external_id: str) -> Path:
        return self._folder / f"{file_stem(external_id)}.mp4"


def _size(entry: str) -> int:
    return int(entry.split()[-1])
