"""Songs that searches found lately. A job names its song only by id, and the owner would rather read a title."""

from collections.abc import Iterable

from redis import Redis

from roadie.model.tracks import TRACK_JSON, Track

_KEY = "roadie:title:{}"
_SECONDS = 6 * 3600


class Titles:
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
