"""A copy of the library's descriptions in Redis, so that counting and searching never list the disk.

It is only a cache: the poller fills it from the files at start, and again after Redis loses it.
"""

import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib.resources import files

from redis import Redis

from roadie.tracks import Track

_TRACKS = "roadie:index:tracks"
_TOTALS = "roadie:index:totals"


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

    def put(self, tracks: Iterable[Track]) -> None:
        self._apply({track.external_id: json.dumps(asdict(track)) for track in tracks})

    def drop(self, external_ids: Iterable[str]) -> None:
        self._apply(dict.fromkeys(external_ids, ""))

    def ids(self) -> set[str]:
        return {str(external_id) for external_id in self._redis.hkeys(_TRACKS)}

    def tracks(self) -> list[Track]:
        return [Track(**json.loads(text)) for text in dict(self._redis.hscan_iter(_TRACKS, count=1000)).values()]

    def totals(self) -> Totals:
        size, version = self._redis.hmget(_TOTALS, ["size_bytes", "version"])
        return Totals(self._redis.hlen(_TRACKS), int(size or 0), str(version))

    def _apply(self, changes: dict[str, str]) -> None:
        if changes:
            self._change(keys=[_TRACKS, _TOTALS], args=[json.dumps(changes), secrets.token_hex(8)])
