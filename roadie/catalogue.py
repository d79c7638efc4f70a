"""Keeps lets.dj's copy of the library in step with the files."""

import json
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

import structlog
from redis import Redis, RedisError

from roadie.announcement import TRACKS_PER_SYNC, Announcement, addition, replacement
from roadie.board import Board
from roadie.connection import redis_time
from roadie.index import Index
from roadie.letsdj import CONNECT_SECONDS, SYNC_ANSWER_SECONDS, LetsDj, Unavailable
from roadie.library import Library, UnreadableTrack
from roadie.plays import Plays
from roadie.storage import Storage
from roadie.tracks import Track

log = structlog.get_logger()

_ANNOUNCEMENT = "roadie:catalogue:announcement"
_OWED = "roadie:catalogue:owed"  # songs that lets.dj may not know, by when that became so
_RECENT = "roadie:catalogue:recent"  # songs synced lately, by when

# Longer than any network disk caches a listing.
_RECENT_SECONDS = 600
_LOCK_SECONDS = CONNECT_SECONDS + SYNC_ANSWER_SECONDS + 5


class Busy(Exception):
    """The sync can't go out just now. Nothing was changed."""


class Catalogue:
    def __init__(self, redis: Redis, board: Board, letsdj: LetsDj, storage: Storage) -> None:
        self._redis = redis
        self._board = board
        self._letsdj = letsdj
        self._storage = storage
        self._library = Library(storage)
        self._index = Index(redis)

    def owe(self, external_ids: Collection[str], *, after_seconds: float = 0) -> None:
        """Call before a change to the files: if nobody lives to sync it, the poller will."""
        if external_ids:
            self._redis.zadd(_OWED, dict.fromkeys(external_ids, redis_time(self._redis) + after_seconds))

    def owed(self, *, for_seconds: float) -> list[str]:
        until = redis_time(self._redis) - for_seconds
        return [str(name) for name in self._redis.zrangebyscore(_OWED, "-inf", until, start=0, num=TRACKS_PER_SYNC)]

    def sync(self, external_ids: Sequence[str], *, recent: bool = True) -> list[Track]:
        """Add one page of songs to lets.dj's copy, and return those that could be read."""
        token = secrets.token_hex(8)
        if not self._board.sync_lock("add", token, _LOCK_SECONDS):
            raise Busy("songs are being removed")
        with self._releasing(token):
            # Read under the lock, so that a removed song can't be sent again.
            tracks = self._read_what_is_readable(external_ids)
            self._index.put(tracks)
            now = redis_time(self._redis)
            if recent and tracks:
                self._redis.zadd(_RECENT, {track.external_id: now for track in tracks})
                self._redis.zremrangebyscore(_RECENT, "-inf", now - _RECENT_SECONDS)
            self._letsdj.sync(addition(self._announced(), tracks))
            # If any was owed, the owner may have corrected it while it was on its way.
            if external_ids and self._redis.zrem(_OWED, *external_ids):
                corrected = set(self._read_what_is_readable(external_ids)) - set(tracks)
                self._index.put(corrected)
                self.owe([track.external_id for track in corrected])
        return tracks

    def sync_everything(self) -> int:
        ids = self._library.ids()
        return sum(len(self.sync(page, recent=False)) for page in pages(ids) or [[]])

    def remove(
        self, external_ids: Collection[str], *, wait_seconds: float = 30, unless: Callable[[], bool] = lambda: False
    ) -> None:
        """Replace lets.dj's copy with the library less these songs, and only then delete their files.

        `unless` is asked at the last moment.
        Raises Failure, UnreadableTrack, Busy or LetsDjError, with no file deleted.
        """
        self._storage.require_mounted()
        token = self._lock_for_replacement(wait_seconds)
        with self._releasing(token):
            lately = {str(name) for key in (_RECENT, _OWED) for name in self._redis.zrange(key, 0, -1)}
            kept = self._read_everything(token, (set(self._library.ids()) | lately) - set(external_ids))
            # The mount may have gone while we read, leaving every song looking deleted.
            self._storage.require_mounted()
            if unless():
                raise Busy("the library has come into use")
            try:
                self._letsdj.sync(replacement(self._announced(), kept))
            except Unavailable:
                # It may have been applied all the same, and the files stay.
                self.owe(external_ids)
                raise
            for external_id in external_ids:
                self._library.delete(external_id)
            self._index.drop(external_ids)
            Plays(self._redis, "library").forget(external_ids)
        self._send_recent_again()

    def _lock_for_replacement(self, wait_seconds: float) -> str:
        token = secrets.token_hex(8)
        give_up_at = time.monotonic() + wait_seconds
        while not self._board.sync_lock("replace", token, _LOCK_SECONDS):
            if time.monotonic() > give_up_at:
                raise Busy("a fetch or a sync is under way; try again when it has ended")
            time.sleep(0.05)
        return token

    def _read_everything(self, token: str, external_ids: set[str]) -> list[Track]:
        tracks = []
        for page in pages(sorted(external_ids)):
            tracks += [track for external_id in page if (track := self._library.read(external_id))]
            if not self._board.sync_lock("extend", token, _LOCK_SECONDS):
                raise Busy("the lock on the library was lost; try again")
        return tracks

    def _read_what_is_readable(self, external_ids: Sequence[str]) -> list[Track]:
        tracks = []
        for external_id in external_ids:
            try:
                if track := self._library.read(external_id):
                    tracks.append(track)
            except UnreadableTrack as error:
                log.warning("skipping a song; `roadie library verify` says more", reason=str(error))
        if len(tracks) < len(external_ids):
            self._storage.require_mounted()
        return tracks

    def _send_recent_again(self) -> None:
        """Another machine's newest songs may not have been visible here yet. The poller sends them."""
        if recent := self._redis.zrangebyscore(_RECENT, redis_time(self._redis) - _RECENT_SECONDS, "+inf"):
            self._redis.zadd(_OWED, {str(name): 0 for name in recent})

    def _announced(self) -> Announcement:
        if (announced := stored_announcement(self._redis)) is None:
            raise Busy("the poller has not announced this provider yet; start it first")
        return announced

    @contextmanager
    def _releasing(self, token: str) -> Iterator[None]:
        try:
            yield
        finally:
            # The lock runs out by itself.
            with suppress(RedisError):
                self._board.sync_lock("release", token)


def correct(redis: Redis, storage: Storage, track: Track) -> None:
    """Store a new title or artist. The poller syncs it, so this machine needs no sync token."""
    storage.require_mounted()
    Library(storage).describe(track)
    Index(redis).put([track])
    redis.zadd(_OWED, {track.external_id: 0})


def store_announcement(redis: Redis, announced: Announcement) -> None:
    """Only the poller calls this, so that every machine's syncs say the same."""
    redis.set(_ANNOUNCEMENT, json.dumps(announced))


def stored_announcement(redis: Redis) -> Announcement | None:
    text = redis.get(_ANNOUNCEMENT)
    return None if text is None else dict(json.loads(text))


def pages(external_ids: Sequence[str]) -> list[Sequence[str]]:
    return [external_ids[start : start + TRACKS_PER_SYNC] for start in range(0, len(external_ids), TRACKS_PER_SYNC)]
