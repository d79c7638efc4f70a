"""What Redis remembers for a while of songs that may not be in the library."""

from collections.abc import Collection, Iterable

from redis import Redis

from roadie.model.tracks import TRACK_JSON, Track

_KEY = "roadie:title:{}"


_SECONDS = 6 * 3600


_UNPLAYABLE = "roadie:unplayable:{}"


_UNPLAYABLE_SECONDS = 3600


class Titles:
    """Songs that searches found. A job names its song only by id, and the owner would rather read a title."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def note(self, tracks: Iterable[Track]) -> None:
        with self._redis.pipeline(transaction=False) as pipeline:
            for track in tracks:
                pipeline.set(_KEY.format(track.external_id), TRACK_JSON.dump_json(track), ex=_SECONDS)
            pipeline.execute()

    def get(self, external_ids: Iterable[str]) -> dict[str, Track]:
        keys = [_KEY.format(external_id) for external_id in external_ids]
        tracks = map(TRACK_JSON.validate_json, filter(None, self._redis.mget(keys) if keys else []))
        return {track.external_id: track for track in tracks}


class Unplayable:
    """Songs that failed through a fault of their own, which searches leave out."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def note(self, external_id: str) -> None:
        self._redis.set(_UNPLAYABLE.format(external_id), 1, ex=_UNPLAYABLE_SECONDS)

    def forget(self, external_ids: Collection[str]) -> None:
        if external_ids:
            self._redis.delete(*map(_UNPLAYABLE.format, external_ids))

    def among(self, external_ids: list[str]) -> set[str]:
        marks = self._redis.mget(map(_UNPLAYABLE.format, external_ids))
        return {external_id for external_id, mark in zip(external_ids, marks, strict=True) if mark}
