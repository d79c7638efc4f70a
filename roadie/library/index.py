"""The songs that lets.dj has been told of, in Redis, so that counting and searching never list the disk.

The poller fills it from the files. Only a removal takes a song out, so it also shows which files have been lost.
"""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files

from redis import Redis

from roadie.base.batcher import Batcher
from roadie.base.connection import redis_time
from roadie.model.tracks import TRACK_JSON, Track

_TRACKS = "roadie:index:tracks"
_TOTALS = "roadie:index:totals"
_LOST = "roadie:index:lost"  # songs without a whole video, and why each can't be fetched again, if it can't
_REQUESTED = "roadie:index:requested"  # songs that players asked for, until the poller has checked them
_UNKNOWN = "roadie:index:unknown"  # those of them that nothing here knows, by when

# Any guest can ask for any id.
_MOST_IDS_KEPT = 200
_KEPT_SECONDS = 86400

_IF_LISTED = "if redis.call('HEXISTS', KEYS[1], ARGV[2]) == 1 then redis.call(ARGV[1], KEYS[2], ARGV[2], ARGV[3]) end"


@dataclass(frozen=True)
class Totals:
    songs: int
    size_bytes: int
    version: str
    """Changes with every change to the index."""


class Index:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._change = redis.register_script((files(__package__) / "index.lua").read_text())
        self._requests = Batcher(partial(self._keep_latest, _REQUESTED))

    def put(self, tracks: Iterable[Track]) -> None:
        self._apply({track.external_id: TRACK_JSON.dump_json(track).decode() for track in tracks})

    def drop(self, external_ids: Iterable[str]) -> None:
        self._apply(dict.fromkeys(external_ids, ""))

    def get(self, external_ids: Sequence[str]) -> dict[str, Track]:
        texts = self._redis.hmget(_TRACKS, external_ids) if external_ids else []
        return {track.external_id: track for track in map(TRACK_JSON.validate_json, filter(None, texts))}

    def present(self, external_ids: Sequence[str]) -> set[str]:
        """Those that are listed, and not lost."""
        if not external_ids:
            return set()
        found = zip(external_ids, *(self._redis.hmget(key, external_ids) for key in (_TRACKS, _LOST)), strict=True)
        return {external_id for external_id, text, loss in found if text and loss is None}

    def ids(self) -> set[str]:
        return {str(external_id) for external_id in self._redis.hkeys(_TRACKS)}

    def scan(self) -> Iterator[Track]:
        """Reads as it goes, so a song may come twice."""
        return (TRACK_JSON.validate_json(text) for _, text in self._redis.hscan_iter(_TRACKS, count=1000))

    def tracks(self) -> list[Track]:
        return list({track.external_id: track for track in self.scan()}.values())

    def totals(self) -> Totals:
        size, version = self._redis.hmget(_TOTALS, ["size_bytes", "version"])
        return Totals(self._redis.hlen(_TRACKS), int(size or 0), str(version))

    def note_request(self, external_id: str) -> None:
        self._requests.add(external_id, 1)

    def take_requests(self) -> list[str]:
        return [str(entry[0]) for entry in self._redis.zpopmin(_REQUESTED, _MOST_IDS_KEPT)]

    def note_lost(self, external_id: str, error: str = "") -> None:
        """Unless it has just been removed."""
        self._redis.eval(_IF_LISTED, 2, _TRACKS, _LOST, "HSET" if error else "HSETNX", external_id, error)

    def lost(self) -> dict[str, str]:
        return {str(external_id): str(error) for external_id, error in self._redis.hgetall(_LOST).items()}

    def note_unknown(self, external_ids: Iterable[str]) -> None:
        self._keep_latest(_UNKNOWN, external_ids)

    def unknown(self) -> list[str]:
        """In the last day, the latest first."""
        since = redis_time(self._redis) - _KEPT_SECONDS
        return [str(external_id) for external_id in self._redis.zrevrangebyscore(_UNKNOWN, "+inf", since)]

    def _keep_latest(self, key: str, external_ids: Iterable[str]) -> None:
        if ids := list(external_ids):
            with self._redis.pipeline() as together:
                together.zadd(key, dict.fromkeys(ids, redis_time(self._redis)))
                together.zremrangebyrank(key, 0, -_MOST_IDS_KEPT - 1)
                together.expire(key, _KEPT_SECONDS)
                together.execute()

    def _apply(self, changes: dict[str, str]) -> None:
        if changes:
            self._change(keys=[_TRACKS, _TOTALS, _LOST, _UNKNOWN], args=[json.dumps(changes), secrets.token_hex(8)])
