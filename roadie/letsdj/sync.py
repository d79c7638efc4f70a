"""Keeps lets.dj's copy of the library in step with the files."""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

import structlog
from redis import Redis, RedisError, ResponseError

from roadie.base import Trouble
from roadie.base.connection import cannot_save, redis_time
from roadie.base.waiting import wait_for
from roadie.board.board import Board
from roadie.letsdj.announcement import ANNOUNCED, TRACKS_PER_SYNC, Announcement, addition, replacement
from roadie.letsdj.client import CONNECT_SECONDS, SYNC_ANSWER_SECONDS, LetsDj, Unavailable
from roadie.library.caches import LastUsed, Previews
from roadie.library.index import Index
from roadie.library.recipes import Recipes
from roadie.library.songs import Library, Obstacle, Removals, UnreadableTrack
from roadie.library.storage import Storage
from roadie.model.tracks import Track

log = structlog.get_logger()

_OWED = "roadie:catalogue:owed"  # songs that lets.dj may not know, by when that became so
_RECENT = "roadie:catalogue:recent"  # songs synced lately, by when

# Longer than any network disk caches a listing.
_RECENT_SECONDS = 600
_LOCK_SECONDS = CONNECT_SECONDS + SYNC_ANSWER_SECONDS + 5


class Busy(Trouble):
    """The sync can't go out just now. Nothing was changed."""


class InTheWay(UnreadableTrack):
    """Another song can't be read, and the index has no copy, so a replacement would lose it."""

    def __init__(self, external_id: str, reason: UnreadableTrack) -> None:
        super().__init__(f"Nothing was removed, as lets.dj would also lose another song: {reason}")
        self.external_id = external_id


def obstacle_of(error: Exception) -> Obstacle | None:
    """What a removal waits for, unless it is trouble that has words of its own."""
    match error:
        case Busy():
            return Obstacle(f"Waiting, as {error}.")
        case Unavailable():
            return Obstacle("Waiting for lets.dj, which is not answering.")
        case InTheWay():
            text = f"Waiting, as the description of {error.external_id} is damaged, and lets.dj would lose that song."
            return Obstacle(f"{text} Repair it, or remove it too.", error.external_id)
    return None


class Catalogue:
    def __init__(self, redis: Redis, board: Board, letsdj: LetsDj, storage: Storage) -> None:
        self._redis = redis
        self._board = board
        self._letsdj = letsdj
        self._storage = storage
        self._library = Library(storage)
        self._index = Index(redis)
        self._removals = Removals(storage)

    def owe(self, external_ids: Collection[str], *, after_seconds: float = 0) -> None:
        """Call before a change to the files: if nobody lives to sync it, the poller will."""
        if external_ids:
            self._redis.zadd(_OWED, dict.fromkeys(external_ids, redis_time(self._redis) + after_seconds))

    def owed(self, *, for_seconds: float) -> list[str]:
        until = redis_time(self._redis) - for_seconds
        return [str(name) for name in self._redis.zrangebyscore(_OWED, "-inf", until, start=0, num=TRACKS_PER_SYNC)]

    def sync(self, external_ids: Sequence[str], *, recent: bool = True) -> list[Track]:
        """Add one page of songs to lets.dj's copy, and return those that are whole. An empty page only announces."""
        token = secrets.token_hex(8)
        if not self._board.sync_lock("add", token, _LOCK_SECONDS):
            raise Busy("songs are being removed")
        try:
            # Read under the lock, so that a removed song can't be sent again.
            tracks = self._read_what_is_whole(external_ids)
            self._index.put(tracks)
            now = redis_time(self._redis)
            if recent and tracks:
                self._redis.zadd(_RECENT, {track.external_id: now for track in tracks})
                self._redis.zremrangebyscore(_RECENT, "-inf", now - _RECENT_SECONDS)
            if tracks or not external_ids:
                self._letsdj.sync(addition(self._announced(), tracks))
            self._clear_debts(set(external_ids), tracks)
        finally:
            self._release(token)
        return tracks

    def _clear_debts(self, external_ids: set[str], sent: list[Track]) -> None:
        if len(sent) < len(external_ids):
            # A fetch owes its song just before it publishes it.
            arriving = {work.subject for work in self._board.overview().running}
            external_ids -= arriving - {track.external_id for track in sent}
        # If any was owed, it may have been corrected or published while the sync was on its way.
        if external_ids and self._redis.zrem(_OWED, *external_ids):
            changed = set(self._read_what_is_whole(list(external_ids))) - set(sent)
            self._index.put(changed)
            self.owe([track.external_id for track in changed])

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
        self._remove(lambda: list(external_ids), lambda _: True, wait_seconds, unless)

    def remove_pending(self, *, wait_seconds: float) -> list[str]:
        """As `remove`, for the songs that the owner has asked to remove. Returns those that went."""

        def due() -> list[str]:
            wanted: set[str] = set()
            with suppress(ResponseError):  # On a full disk, where no fetch can run.
                works = self._board.overview().works
                wanted = {it.subject for it in works if it.purpose.keeps_song}
            if (pending := self._removals.pending()) and wanted.issuperset(pending):
                raise Busy("someone has asked for the song again")
            return [external_id for external_id in pending if external_id not in wanted]

        # Also before the lock, for which preloads make way.
        return self._remove(due, self._removals.has, wait_seconds, lambda: False) if due() else []

    def _remove(
        self,
        choose: Callable[[], list[str]],
        must_still_go: Callable[[str], bool],
        wait_seconds: float,
        unless: Callable[[], bool],
    ) -> list[str]:
        self._storage.require_mounted()
        self._library.require_deletable()
        with self._replacing(wait_seconds) as still_alone:
            if not (leaving := list(filter(must_still_go, choose()))):
                return []
            kept = list(self._read_all_but(leaving))
            # The mount may have gone while we read, leaving every song looking deleted.
            self._storage.require_mounted()
            if unless():
                raise Busy("the library has come into use")
            if not still_alone():
                raise Busy("the lock on the library was lost")
            try:
                self._letsdj.sync(replacement(self._announced(), kept))
                gone = list(filter(must_still_go, leaving))
                for external_id in gone:
                    self._library.delete(external_id)
            except (Unavailable, OSError):
                # lets.dj may have dropped songs whose files stay.
                self.owe(leaving)
                raise
            _once_redis_can_save(lambda: self._index.drop(gone))
            self.owe(set(leaving) - set(gone))
            with suppress(OSError):  # The disk may still be full.
                self._removals.note_done(filter(self._removals.has, gone))
            self._removals.withdraw(gone)
            LastUsed(self._redis, "library").forget(gone)
            with suppress(OSError):  # The previews' own ceiling will see to them.
                Previews(self._storage, self._redis).delete(gone)
        self._send_recent_again()
        return gone

    def _read_all_but(self, external_ids: Collection[str]) -> Iterator[Track]:
        lately = {str(name) for key in (_RECENT, _OWED) for name in self._redis.zrange(key, 0, -1)}
        for external_id in sorted((set(self._library.ids()) | lately) - set(external_ids)):
            try:
                if track := self._library.playable(external_id):
                    yield track
            except UnreadableTrack as error:
                # The index holds what lets.dj was last told.
                if not (listed := self._index.get([external_id])):
                    raise InTheWay(external_id, error) from None
                yield listed[external_id]

    @contextmanager
    def _replacing(self, wait_seconds: float) -> Iterator[Callable[[], bool]]:
        """Holds the lock for as long as the upload takes, and gives a function that says whether it still does."""
        token, ended = secrets.token_hex(8), threading.Event()

        def hold(action: Literal["replace", "extend"]) -> bool:
            try:
                return self._board.sync_lock(action, token, _LOCK_SECONDS)
            except RedisError as error:
                # Then nobody can fetch or sync either, and removing songs is how the owner frees the disk.
                if cannot_save(error):
                    return True
                raise

        def keep_holding() -> None:
            while not ended.wait(_LOCK_SECONDS / 4):
                with suppress(RedisError):
                    hold("extend")

        if not wait_for(lambda: hold("replace"), wait_seconds, every=0.05):
            raise Busy("a download or a sync is under way")
        threading.Thread(target=keep_holding, daemon=True).start()
        try:
            yield lambda: hold("extend")
        finally:
            ended.set()
            self._release(token)

    def _read_what_is_whole(self, external_ids: Sequence[str]) -> list[Track]:
        tracks = []
        for external_id in external_ids:
            try:
                if track := self._library.playable(external_id):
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
        if (announced := ANNOUNCED.read(self._redis)) is None:
            raise Busy("the poller has not announced this provider yet; start it, and its tunnel if it has one")
        return announced

    def _release(self, token: str) -> None:
        with suppress(RedisError):  # The lock runs out by itself.
            self._board.sync_lock("release", token)


def _once_redis_can_save(write: Callable[[], None]) -> None:
    """It tries its disk again every second."""
    for _ in range(50):
        with suppress(ResponseError):
            return write()
        time.sleep(0.1)
    return write()


def correct(redis: Redis, storage: Storage, track: Track) -> None:
    """Store a new title or artist. The poller syncs it, so this machine needs no sync token."""
    if renamed := Recipes(storage, redis).rename(track):
        redis.zadd(_OWED, {song.external_id: 0 for song in renamed})


def pages(external_ids: Sequence[str]) -> list[Sequence[str]]:
    return [external_ids[start : start + TRACKS_PER_SYNC] for start in range(0, len(external_ids), TRACKS_PER_SYNC)]
