"""The owner's own karaoke files, as the last scan found them. It is in Redis, so a search needs no disk."""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from redis import Redis

from roadie.model.jobs import IDLE_RANK, Job, Kind
from roadie.model.name_search import NameSearch, folded
from roadie.model.own_files import Disk, File

SCAN = "collection scan"
"""The subject of the fetch pool's work that reads the folders. No song's id has a space."""

_FILES = "roadie:collection:files"
_BY_YOUTUBE_ID = "roadie:collection:youtube"
_REPORT = "roadie:collection:report"
_DISKS = "roadie:collection:disks"
_UNSEEN = "roadie:collection:unseen:{}"  # the disks that one worker can't read
_UNSEEN_SECONDS = 60
_WRITTEN = "roadie:collection:written"  # changes before every write
_VERSION = "roadie:collection:version"  # follows that at the end of a scan, so that the names are loaded once


@dataclass(kw_only=True)
class ScanReport:
    started_at: float
    """On Redis's clock."""
    songs: int = 0
    added: int = 0
    removed: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Each path, and why."""
    troubles: list[str] = field(default_factory=list)
    """What kept it from reading a whole folder."""


_REPORT_JSON = TypeAdapter(ScanReport)


def _disks_in(text: str | bytes | None) -> list[Disk]:
    # Not with pydantic, which refuses a path that isn't UTF-8.
    disks = [Disk(*fields) for fields in json.loads(text or "[]")]
    return [disk._replace(samples=tuple(File(*it) for it in disk.samples)) for disk in disks]


def scan_job() -> Job:
    return Job(f"scan-{secrets.token_hex(8)}", Kind.FETCH, SCAN, IDLE_RANK, local=True)


class Collection:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._loading = threading.Lock()
        self._names: NameSearch | None = None
        self._version: object = None

    def count(self) -> int:
        return self._redis.hlen(_FILES)

    def get(self, file_ids: Sequence[str]) -> dict[str, File]:
        texts = self._redis.hmget(_FILES, file_ids) if file_ids else []
        return {file_id: File(*json.loads(text)) for file_id, text in zip(file_ids, texts, strict=True) if text}

    def carrying(self, youtube_id: str) -> str | None:
        """The id of a file that is this video."""
        file_id = self._redis.hget(_BY_YOUTUBE_ID, youtube_id)
        return None if file_id is None else str(file_id)

    def files(self) -> Iterator[tuple[str, File]]:
        """Reads as it goes, so a file may come twice."""
        return ((str(key), File(*json.loads(text))) for key, text in self._redis.hscan_iter(_FILES, count=1000))

    def names(self) -> NameSearch | None:
        """This process's one copy, read again after a change. None if there is no collection."""
        with self._loading:
            if (version := self._redis.get(_VERSION)) != self._version:
                self._names = self._version = None  # Or there would be two in memory.
                if version:
                    names = NameSearch((file_id, file.folded_name) for file_id, file in self.files())
                    names.vocabulary()
                    self._names, self._version = names, version
            return self._names

    def unload_names(self) -> None:
        with self._loading:
            self._names = self._version = None

    def find(self, query: str, most: int | None = None) -> dict[str, File]:
        names = self.names() if folded(query) else None
        return self.get(names.find(query, most=most, within_words=False)) if names else {}

    def put(self, files: Mapping[str, File]) -> None:
        if files:
            self._redis.set(_WRITTEN, secrets.token_hex(8))
            self._redis.hset(_FILES, mapping={key: json.dumps(it, separators=(",", ":")) for key, it in files.items()})

    def drop(self, file_ids: Sequence[str]) -> None:
        if file_ids:
            self._redis.set(_WRITTEN, secrets.token_hex(8))
            self._redis.hdel(_FILES, *file_ids)

    def publish(self, by_youtube_id: Mapping[str, str]) -> None:
        """Make what was written count, be it by this scan or by one that was stopped."""
        written, version = self._redis.mget(_WRITTEN, _VERSION)
        if written and written != version:
            together = self._redis.pipeline()
            together.set(_VERSION, written)
            together.delete(_BY_YOUTUBE_ID)
            if by_youtube_id:
                together.hset(_BY_YOUTUBE_ID, items=[text for pair in by_youtube_id.items() for text in pair])
            together.execute()

    def disks(self) -> list[Disk]:
        return _disks_in(self._redis.get(_DISKS))

    def note_disks(self, disks: Iterable[Disk]) -> None:
        self._redis.set(_DISKS, json.dumps(list(disks)))

    def note_unseen(self, worker: str, disks: Iterable[Disk]) -> None:
        text = json.dumps([disk._replace(samples=()) for disk in disks])
        self._redis.set(_UNSEEN.format(worker), text, ex=_UNSEEN_SECONDS)

    def away(self, workers: set[str]) -> set[Disk]:
        """The disks that none of these workers can read."""
        unseen = [set(_disks_in(text)) for text in self._redis.mget(map(_UNSEEN.format, workers))] if workers else []
        return set.intersection(*unseen) if unseen else set()

    def forget(self, disks: set[Disk]) -> None:
        self.drop([file_id for file_id, file in self.files() if any(disk.holds(file) for disk in disks)])

    def note_report(self, report: ScanReport) -> None:
        self._redis.set(_REPORT, _REPORT_JSON.dump_json(report))

    def report(self) -> ScanReport | None:
        text = self._redis.get(_REPORT)
        return None if text is None else _REPORT_JSON.validate_json(text)

    def has_report(self) -> bool:
        return bool(self._redis.exists(_REPORT))
