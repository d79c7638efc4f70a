"""Songs that searches found lately. A job names its song only by id, and the owner would rather read a title."""

import json
from collections.abc import Iterable
from dataclasses import asdict

from redis import Redis

from roadie.model.tracks import Track

_KEY = "roadie:sighting:{}"
_SECONDS = 6 * 3600


def note_sightings(redis: Redis, tracks: Iterable[Track]) -> None:
    with redis.pipeline(transaction=False) as pipeline:
        for track in tracks:
            pipeline.set(_KEY.format(track.external_id), json.dumps(asdict(track)), ex=_SECONDS)
        pipeline.execute()


def sighted(redis: Redis, external_ids: Iterable[str]) -> list[Track]:
    keys = [_KEY.format(external_id) for external_id in external_ids]
    return [Track(**json.loads(text)) for text in (redis.mget(keys) if keys else []) if text]
