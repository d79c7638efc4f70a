"""The owner's own karaoke files, as the last scan found them. It is in Redis, so a search needs no disk."""

import json
import secrets
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from redis import Redis, RedisError

from roadie.base.connection import scan_hash
from roadie.base.records import Record
from roadie.model.name_search import NameSearch, artist_and_title, folded
from roadie.model.own_files import FILE_PREFIX, Disk, File, file_and_sound
from roadie.model.tracks import Track

SCAN, SCAN_AND_FORGET = "your files", "your files, without missing disks"
"""The subjects of a scan."""

_FILES = "roadie:collection:files"
_BY_YOUTUBE_ID = "roadie:collection:youtube"
_BY_FOLDER = "roadie:collection:folders"
_ARTISTS = "roadie:collection:artists"  # folded, of those who have several songs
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
    turned: list[Track] = field(default_factory=list)
    """The library's songs whose files now have their names the other way round."""

    def by_reason(self) -> dict[str, list[str]]:
        """The skipped paths, the largest group first."""
        groups: defaultdict[str, list[str]] = defaultdict(list)
        for path, reason in sorted(self.skipped):
            groups[reason].append(path)
        return dict(sorted(groups.items(), key=lambda it: -len(it[1])))


LAST_SCAN = Record("roadie:collection:report", ScanReport)


def _disks_in(text: str | bytes | None) -> list[Disk]:
    # Not with pydantic, which refuses a path that isn't UTF-8.
    disks = [Disk(*fields) for fields in json.loads(text or "[]")]
    return [disk._replace(samples=tuple(File(*it) for it in disk.samples)) for disk in disks]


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

    def behind(self, source_ids: Sequence[str]) -> dict[str, tuple[str, File]]:
        """The file that each source is, with its id. For a video, that is one which carries the video's id."""
        carriers = self._redis.hmget(_BY_YOUTUBE_ID, source_ids) if source_ids else []
        file_ids = {it: str(carrier or file_and_sound(it)[0]) for it, carrier in zip(source_ids, carriers, strict=True)}
        files = self.get([it for it in file_ids.values() if it.startswith(FILE_PREFIX)])
        return {source_id: (it, files[it]) for source_id, it in file_ids.items() if it in files}

    def files(self) -> Iterator[tuple[str, File]]:
        """Reads as it goes, so a file may come twice."""
        return ((key, File(*json.loads(text))) for key, text in scan_hash(self._redis, _FILES))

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

    def find(self, query: str) -> dict[str, File]:
        names = self.names() if folded(query) else None
        return self.get(names.find(query)) if names else {}

    def put(self, files: Mapping[str, File]) -> None:
        if files:
            self._redis.set(_WRITTEN, secrets.token_hex(8))
            self._redis.hset(_FILES, mapping={key: json.dumps(it, separators=(",", ":")) for key, it in files.items()})

    def drop(self, file_ids: Sequence[str]) -> None:
        if file_ids:
            self._redis.set(_WRITTEN, secrets.token_hex(8))
            self._redis.hdel(_FILES, *file_ids)

    def publish(self) -> None:
        """Make what was written count in searches, be it by this scan or by one that was stopped."""
        if written := self._redis.get(_WRITTEN):
            self._redis.set(_VERSION, written)

    def is_published(self) -> bool:
        return self._redis.get(_WRITTEN) == self._redis.get(_VERSION)

    def note_groups(self, files: Mapping[str, File]) -> None:
        """So that a video's file, a folder's files and the known artists can be looked up."""
        folders: defaultdict[str, list[str]] = defaultdict(list)
        for file_id, file in files.items():
            folders[json.dumps(file.within)].append(file_id)
        songs = Counter(artist for artist, _ in {artist_and_title(it.folded_name) for it in files.values()})
        groups = {
            _BY_YOUTUBE_ID: {file.youtube_id: file_id for file_id, file in files.items() if file.youtube_id},
            _BY_FOLDER: {folder: " ".join(file_ids) for folder, file_ids in folders.items()},
            _ARTISTS: {artist: "" for artist, count in songs.items() if artist and count > 1},
        }
        for key, group in groups.items():
            with self._redis.pipeline() as together:
                together.delete(key)
                if group:
                    together.hset(key, items=[text for pair in group.items() for text in pair])
                together.execute()

    def has_groups(self) -> bool:
        return bool(self._redis.exists(_BY_FOLDER))

    def folders(self) -> list[str]:
        """Those that hold songs, each as `File.within` has it."""
        return sorted(json.loads(it) for it in self._redis.hkeys(_BY_FOLDER))

    def ids_in(self, folders: Sequence[str]) -> list[str]:
        texts = self._redis.hmget(_BY_FOLDER, [json.dumps(it) for it in folders]) if folders else []
        return [file_id for text in texts if text for file_id in str(text).split()]

    def known_artists(self, names: list[str]) -> set[str]:
        with suppress(RedisError):
            marks = self._redis.hmget(_ARTISTS, names) if names else []
            return {name for name, mark in zip(names, marks, strict=True) if mark is not None}
        return set()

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

    def report(self) -> ScanReport | None:
        return LAST_SCAN.read(self._redis)
