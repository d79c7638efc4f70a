"""The one list of what can be wrong with a running Roadie. `status`, `doctor`, `add` and the console all show it."""

import math
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum, auto

from redis import Redis, RedisError

from roadie.base.files import MEGABYTE
from roadie.base.probe import Probe
from roadie.base.text import counted
from roadie.board import Board
from roadie.library.index import Index
from roadie.library.storage import Storage
from roadie.model.jobs import Kind
from roadie.monitoring.troubles import TROUBLES, Finding, explain
from roadie.monitoring.tunnel import check_tunnel
from roadie.monitoring.workers import Workers
from roadie.monitoring.ytdlp_warnings import YtdlpWarnings

# Longer than a poll that waits out every timeout.
_POLL_OVERDUE_SECONDS = 30
# About what a long evening downloads.
_LOW_DISK_BYTES = 2000 * MEGABYTE
_STORAGE_SECONDS = 2
_SONGS_NAMED = 3


class Topic(StrEnum):
    """The gravest first."""

    REDIS = auto()
    STORAGE = auto()
    TUNNEL = auto()
    POLLER = auto()
    WORKERS = auto()
    PAUSE = auto()
    LIBRARY = auto()
    WARNINGS = auto()


class Checks:
    def __init__(self, redis: Redis, board: Board, storage: Storage | None) -> None:
        self._redis = redis
        self._board = board
        self._index = Index(redis)
        self._storage = Probe(lambda: list(_check_storage(storage)))
        self._checks: dict[Topic, Callable[[], Iterable[Finding]]] = {
            Topic.REDIS: self._check_redis,
            Topic.STORAGE: self._check_storage_in_time,
            Topic.TUNNEL: lambda: check_tunnel(redis),
            Topic.POLLER: self._check_poller,
            Topic.WORKERS: self.check_workers,
            Topic.PAUSE: self._check_pause,
            Topic.LIBRARY: self._check_library,
            Topic.WARNINGS: YtdlpWarnings(redis).recent,
        }

    def run(self, *topics: Topic) -> dict[Topic, list[Finding]]:
        """These topics, or all. Without Redis, those that need it are left out."""
        found: dict[Topic, list[Finding]] = {}
        for topic in topics or Topic:
            if topic is Topic.STORAGE or not found.get(Topic.REDIS):
                try:
                    found[topic] = list(self._checks[topic]())
                except TROUBLES as trouble:
                    found[Topic.REDIS if isinstance(trouble, RedisError) else topic] = [explain(trouble)]
        return found

    def troubles(self, *topics: Topic) -> list[Finding]:
        return [finding for found in self.run(*topics).values() for finding in found if finding.is_trouble]

    def holding_up_lists(self, kinds: Iterable[Kind]) -> Finding | None:
        """Why a list that needs these workers stands still."""
        found = self.troubles(Topic.POLLER) or [*self.check_workers(kinds), *self.troubles(Topic.PAUSE)]
        return next((it for it in found if it.is_trouble), None)

    def check_workers(self, kinds: Iterable[Kind] = Kind) -> Iterator[Finding]:
        workers = Workers(self._redis).alive()
        slots = {kind: sum(worker.slots for worker in workers if worker.kind is kind) for kind in kinds}
        if missing := [kind for kind, count in slots.items() if not count]:
            fix = f"Start `roadie worker {' '.join(missing)}`, or `roadie up`."
            yield Finding("fail", f"No {' or '.join(missing)} worker is running.", fix)
        yield from (Finding("ok", f"The {kind} pool has {counted(n, 'slot')}.") for kind, n in slots.items() if n)

    def _check_redis(self) -> list[Finding]:
        self._redis.ping()
        return []

    def _check_storage_in_time(self) -> list[Finding]:
        try:
            return self._storage.start(_STORAGE_SECONDS)()
        except TimeoutError:
            return [Finding("fail", "The provider's disk is not answering.", "Check the mount of ROADIE_DATA_DIR.")]

    def _check_poller(self) -> Iterator[Finding]:
        overview = self._board.overview()
        if overview.polled_at is None or overview.now - overview.polled_at > _POLL_OVERDUE_SECONDS:
            fix = "Start `roadie poller` or `roadie up`. If it runs, `roadie doctor` shows what lets.dj answers."
            yield Finding("fail", "No poller is running, or it can't collect jobs from lets.dj.", fix)
        else:
            yield Finding("ok", "The poller is collecting jobs.")

    def _check_pause(self) -> Iterator[Finding]:
        if minutes := math.ceil(self._board.overview().paused_seconds / 60):
            fix = f"They go on within {counted(minutes, 'minute')}. The party's songs are still fetched."
            yield Finding("warn", "YouTube is limiting Roadie, so previews and preloads are paused.", fix)

    def _check_library(self) -> Iterator[Finding]:
        lost = self._index.lost()
        if coming := [external_id for external_id, error in lost.items() if not error]:
            yield Finding("warn", f"Lost from the disk, and being fetched again: {self._some(coming)}.")
        for error in sorted(set(filter(None, lost.values()))):
            songs = self._some([external_id for external_id in lost if lost[external_id] == error])
            fix = "Restore the files, or run `roadie library remove ID`. `roadie library verify` lists them all."
            yield Finding("fail", f"Lost from the disk, and can't be fetched again: {songs}. {error}", fix)
        if unknown := self._index.unknown():
            fix = "Fetch each with `roadie add https://youtu.be/ID`, or unlist it with `roadie library remove ID`."
            yield Finding("warn", f"A party asked for songs that Roadie has no record of: {self._some(unknown)}.", fix)

    def _some(self, external_ids: list[str]) -> str:
        first, more = external_ids[:_SONGS_NAMED], len(external_ids) - _SONGS_NAMED
        tracks = self._index.get(first)
        named = ", ".join(f"{tracks[it].name} ({it})" if it in tracks else it for it in first)
        return f"{named} and {more:,} more" if more > 0 else named


def _check_storage(storage: Storage | None) -> Iterator[Finding]:
    if storage is None:
        yield Finding("skip", "ROADIE_DATA_DIR is not set. Only search workers can do without it.")
        return
    storage.require_mounted()
    storage.require_room(0)
    if (free := storage.free_bytes()) < _LOW_DISK_BYTES:
        fix = "Free some space, or set ROADIE_LIBRARY_MAX_MB."
        yield Finding("warn", f"A long party could fill the disk, which has {free / 1e9:.1f} GB free.", fix)
    else:
        yield Finding("ok", f"{storage.root} has its marker, and {free / 1e9:.1f} GB free.")
