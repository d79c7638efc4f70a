"""The songs that lets.dj has been told of, in Redis, so that counting and searching never list the disk.

The poller fills it from the files. Only a removal takes a song out, so it also shows which files have been lost.
"""

import json
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from itertools import compress
from typing import Any

from redis import Redis

from roadie.base.connection import redis_time, scan_hash
from roadie.base.counters import Batcher
from roadie.base.records import Allowance
from roadie.model.links import youtube_link
from roadie.model.name_search import NameSearch, folded, folded_name
from roadie.model.tracks import TRACK_JSON, Track, is_external_id

_TRACKS = "roadie:index:tracks"
_NAMES = "roadie:index:names"  # folded, for searching
_TOTALS = "roadie:index:totals"
_CHANGES = "roadie:index:changes"  # a stream of the ids that changed lately
_LOST = "roadie:index:lost"  # songs without a whole video, and why each can't be fetched again, if it can't
_OUTDATED = "roadie:index:outdated"  # likewise, songs whose recipe is not today's
_PREFERRED = "roadie:index:preferred"  # the versions that the owner has marked, by source
_REQUESTED = "roadie:index:requested"  # songs that players asked for, until the poller has checked them
_UNKNOWN = "roadie:index:unknown"  # those of them that nothing here knows, by when

# Any guest can ask for any id.
_MOST_IDS_KEPT = 200
_KEPT_SECONDS = 86400
ADOPTED_PER_HOUR = 20
# Lua can unpack only so many.
_CHANGED_AT_ONCE = 1000

_IF_LISTED = "if redis.call('HEXISTS', KEYS[1], ARGV[2]) == 1 then redis.call(ARGV[1], KEYS[2], ARGV[2], ARGV[3]) end"


@dataclass(frozen=True)
class Totals:
    songs: int
    size_bytes: int


class Index:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._change = redis.register_script((files(__package__) / "index.lua").read_text())
        self.adopted = Allowance(redis, "roadie:index:adoptions")
        self._requests = Batcher(partial(self._keep_latest, _REQUESTED))

    def put(self, tracks: Iterable[Track]) -> None:
        self._apply({it.external_id: (TRACK_JSON.dump_json(it).decode(), folded_name(it)) for it in tracks})

    def drop(self, external_ids: Collection[str]) -> None:
        self._apply(dict.fromkeys(external_ids, ("", "")))
        self.note_current(external_ids)

    def get(self, external_ids: Sequence[str]) -> dict[str, Track]:
        texts = self._redis.hmget(_TRACKS, external_ids) if external_ids else []
        return {track.external_id: track for track in map(TRACK_JSON.validate_json, filter(None, texts))}

    def named(self, tracks: Sequence[Track]) -> list[Track]:
        """Each under the library's name for it, which the owner may have corrected."""
        ours = self.get([track.external_id for track in tracks])
        pairs = ((track, ours.get(track.external_id, track)) for track in tracks)
        return [replace(track, title=own.title, artist=own.artist, size_bytes=own.size_bytes) for track, own in pairs]

    def preferred(self, source_ids: list[str]) -> set[str]:
        marks = self._redis.smismember(_PREFERRED, source_ids) if source_ids else []
        return set(compress(source_ids, marks))

    def note_preferred(self, source_ids: Collection[str]) -> None:
        with self._redis.pipeline() as together:
            together.delete(_PREFERRED)
            if source_ids:
                together.sadd(_PREFERRED, *source_ids)
            together.execute()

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
        return (TRACK_JSON.validate_json(text) for _, text in scan_hash(self._redis, _TRACKS))

    def tracks(self) -> list[Track]:
        return list({track.external_id: track for track in self.scan()}.values())

    def totals(self) -> Totals:
        return Totals(self._redis.hlen(_TRACKS), int(self._redis.hget(_TOTALS, "size_bytes") or 0))

    def note_complete(self) -> None:
        self._redis.hset(_TOTALS, "is_complete", 1)

    def is_complete(self) -> bool:
        """Whether the poller has read the whole library into it."""
        return self._redis.hexists(_TOTALS, "is_complete")

    def changes_since(self, version: str) -> tuple[str, list[str] | None]:
        """The present version, and the songs that have changed; or None, if that is no longer known."""
        entries: Any = self._redis.xrange(_CHANGES, version) if version else []
        if not entries or entries[0][0] != version:
            entries = self._redis.xrevrange(_CHANGES, count=1)
            return entries[0][0] if entries else "", None
        return entries[-1][0], [it for _, fields in entries[1:] for it in fields["ids"].split()]

    def folded_names(self, external_ids: Sequence[str]) -> Iterable[tuple[str, str | None]]:
        names: Any = self._redis.hmget(_NAMES, external_ids) if external_ids else []
        return zip(external_ids, names, strict=True)

    def all_folded_names(self) -> Iterator[tuple[str, str]]:
        return scan_hash(self._redis, _NAMES)

    def note_request(self, external_id: str) -> None:
        self._requests.add(external_id, 1)

    def take_requests(self) -> list[str]:
        return [str(entry[0]) for entry in self._redis.zpopmin(_REQUESTED, _MOST_IDS_KEPT)]

    def note_lost(self, external_id: str, error: str = "") -> None:
        """Unless it has just been removed."""
        self._redis.eval(_IF_LISTED, 2, _TRACKS, _LOST, "HSET" if error else "HSETNX", external_id, error)

    def lost(self) -> dict[str, str]:
        return {str(external_id): str(error) for external_id, error in self._redis.hgetall(_LOST).items()}

    def note_outdated(self, external_id: str, error: str = "") -> None:
        self._redis.eval(_IF_LISTED, 2, _TRACKS, _OUTDATED, "HSET", external_id, error)

    def note_current(self, external_ids: Collection[str]) -> None:
        if external_ids:
            self._redis.hdel(_OUTDATED, *external_ids)

    def outdated(self) -> dict[str, str]:
        return {str(external_id): str(error) for external_id, error in self._redis.hgetall(_OUTDATED).items()}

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

    def _apply(self, changes: dict[str, tuple[str, str]]) -> None:
        rows = [(external_id, text, name) for external_id, (text, name) in changes.items()]
        for start in range(0, len(rows), _CHANGED_AT_ONCE):
            columns = list(zip(*rows[start : start + _CHANGED_AT_ONCE], strict=True))
            self._change(keys=[_TRACKS, _NAMES, _TOTALS, _CHANGES, _LOST, _UNKNOWN], args=[json.dumps(columns)])


def id_in(text: str) -> str | None:
    if (link := youtube_link(text)) and link.kind == "video":
        return link.id
    return text.strip() if is_external_id(text.strip()) else None


def matching(tracks: Iterable[Track], query: str) -> list[Track]:
    """An empty query gives them all."""
    by_id = {track.external_id: track for track in tracks}
    names = NameSearch((external_id, folded_name(track)) for external_id, track in by_id.items())
    return [by_id[external_id] for external_id in _find(query, names, by_id.values)]


class IndexSearch:
    """Holds the index's names, and takes in only what has changed since the last search."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._lock = threading.Lock()
        self._names = NameSearch()
        self._version = ""

    def find(self, query: str) -> list[str]:
        with self.current() as names:
            return _find(query, names, self._index.tracks)

    @contextmanager
    def current(self) -> Iterator[NameSearch]:
        with self._lock:
            version, changed = self._index.changes_since(self._version)
            if changed is None:
                self._names = NameSearch(self._index.all_folded_names())
            for external_id, name in self._index.folded_names(changed or []):
                if name is None:
                    self._names.drop(external_id)
                else:
                    self._names.put(external_id, name)
            self._version = version
            yield self._names


def _find(query: str, names: NameSearch, tracks: Callable[[], Iterable[Track]]) -> list[str]:
    typed, external_id = query.strip(), id_in(query)
    if external_id and external_id in names:
        return [external_id]
    if typed and not folded(typed):  # Such as "!!!".
        return sorted(track.external_id for track in tracks() if typed in track.name)
    return names.find(typed)
