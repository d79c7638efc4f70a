"""Brings the index in step with the folders. Only a new or changed file is looked into, and none with ffprobe.

This runs in the runner.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from unicodedata import normalize

from redis import Redis

from roadie.base.connection import connect, despite_outages, redis_time
from roadie.base.files import read_fresh, write_atomically
from roadie.base.text import one_line, printable
from roadie.board.recent import Unplayable
from roadie.library.collection import LAST_SCAN, Collection, ScanReport
from roadie.model.failures import Cause, Failure
from roadie.model.name_search import folded
from roadie.model.own_files import FILE_PREFIX, Disk, File
from roadie.model.tracks import Track
from workers.names.paths import name_of_file
from workers.runner.messages import BRAKE, Converted, Toolbox
from workers.sources.files import zips
from workers.sources.files.conversion import GRAPHICS_BYTES_PER_SECOND
from workers.sources.files.disks import Disks, find_missing, with_samples
from workers.sources.files.folders import GRAPHICS, Found, Skipped, suffix_of, walk

T = TypeVar("T")

_BATCH = 500
_AFTER_OUTAGE_SECONDS = 0.3
_VIDEO_CD_OPENINGS = (b"RIFF", b"\0\0\1\xba")


@dataclass(frozen=True, kw_only=True)
class Request:
    folders: Sequence[Path]
    notes: Path
    names: Mapping[str, Track]
    """Those that the owner has corrected."""
    max_bytes: int
    forgets: bool = False
    """Drop the songs of missing disks, rather than wait for those."""


@dataclass
class _Notes:
    """What a scan must still know after Redis has lost its data."""

    namesakes: dict[str, int] = field(default_factory=dict)
    """The size that goes with each id, where files share a path."""
    mounts: list[list[Any]] = field(default_factory=list)
    """The place and path of each share below a folder."""


def scan_folders(tools: Toolbox, redis_address: str, request: Request) -> ScanReport | Failure:
    """It writes as it goes, so a scan that made way for a song loses little."""
    with connect(redis_address) as redis:

        def scan_until_stored() -> ScanReport | Failure:
            while True:
                report = ScanReport(started_at=redis_time(redis))
                if not Scan(tools, redis, request, report).run():
                    return Failure(Cause.FILE_MISSING, " ".join(report.troubles))
                # Unless Redis lost its data on the way.
                if Collection(redis).count() >= report.songs:
                    LAST_SCAN.write(redis, report)
                    return report

        return despite_outages(scan_until_stored, lambda: time.sleep(_AFTER_OUTAGE_SECONDS))


class Scan:
    def __init__(self, tools: Toolbox, redis: Redis, request: Request, report: ScanReport) -> None:
        self._tools = tools
        self._request = request
        self._folders = request.folders
        self._collection, self._unplayable = Collection(redis), Unplayable(redis)
        self._report = report
        self._percent = 0

    def run(self) -> bool:
        """False, with no song changed, if every folder is out of sight."""
        report, collection, request, notes = self._report, self._collection, self._request, _Notes()
        with suppress(FileNotFoundError, ValueError, TypeError):
            notes = _Notes(**json.loads(read_fresh(request.notes)))
        known, mounts = dict(collection.files()), set() if request.forgets else set(map(tuple, notes.mounts))
        found, disks = self._walk(mounts)
        missing, absent = find_missing(disks, mounts, found, {} if request.forgets else known)
        advice = "shows no songs, so they are not offered until it is back. Is it mounted?"
        report.troubles = sorted(f"{disk.path} {advice}" for disk in missing)
        if not found and not request.forgets:
            collection.note_disks(collection.disks() or with_samples(disks, missing, known.values()))
            return False
        identified, namesakes = identify(found, known, absent, notes.namesakes)
        files = absent | self._store(identified, known)
        gone = list(known.keys() - files.keys())
        for start in range(0, len(gone), _BATCH):
            collection.drop(gone[start : start + _BATCH])
        collection.note_disks(watched := list(with_samples(disks, missing, files.values())))
        collection.note_carriers({file.youtube_id: key for key, file in files.items() if file.youtube_id})
        collection.publish()
        latest = _Notes(namesakes, sorted([it.folder, it.within] for it in watched if it.is_mount and it.within))
        if latest != notes:
            write_atomically(request.notes, json.dumps(asdict(latest)).encode())
        report.songs, report.added, report.removed = len(files), len(files.keys() - known.keys()), len(gone)
        return True

    def _walk(self, mounts: set[tuple[int, str]]) -> tuple[list[Found], Disks]:
        """The songs, and the folders that are disks of their own, were so before, or look unmounted."""
        found: list[Found] = []
        is_mount = {key: True for key in mounts if key[0] < len(self._folders)}
        for place in range(len(self._folders)):
            for it in self._in_turn(walk(self._folders, place)):
                if isinstance(it, Found):
                    found.append(it)
                elif isinstance(it, Skipped):
                    self._skip(place, it)
                else:
                    is_mount.setdefault((place, it.within), it.is_mount or not it.within)
        paths = {key: printable(str(self._folders[key[0]] / key[1])) for key in is_mount}
        return found, {key: Disk(*key, path, is_mount[key]) for key, path in paths.items()}

    def _store(self, identified: Mapping[str, Found], known: Mapping[str, File]) -> dict[str, File]:
        """Only what has changed is written."""
        files = {key: known[key] for key, it in identified.items() if key in known and _is_same(known[key], it)}
        changed = [(key, it) for key, it in identified.items() if key not in files]
        for start in range(0, len(changed), _BATCH):
            self._percent = 100 * start // len(changed)
            self._collection.put(batch := dict(self._describe(changed[start : start + _BATCH])))
            self._unplayable.forget([*batch, *(it.youtube_id for it in batch.values() if it.youtube_id)])
            files |= batch
        named = {key: files[key].named(name) for key, name in self._request.names.items() if key in files}
        self._collection.put({key: file for key, file in named.items() if file != files[key]})
        return files | named

    def _describe(self, batch: list[tuple[str, Found]]) -> Iterator[tuple[str, File]]:
        for file_id, it in self._in_turn(batch):
            try:
                yield file_id, _file(it, _seconds(self._folders[it.folder] / it.path, it.size, self._request.max_bytes))
            except Failure as failure:
                self._skip(it.folder, Skipped(it.path, failure.detail))
            except OSError as error:
                self._skip(it.folder, Skipped(it.path, f"it can't be read: {error.strerror}"))

    def _skip(self, place: int, skipped: Skipped) -> None:
        self._report.skipped.append((printable(str(self._folders[place] / skipped.path)), printable(skipped.reason)))

    def _in_turn(self, things: Iterable[T]) -> Iterator[T]:
        """Tells how far the scan is, and stands still while a song has the processor."""
        for count, thing in enumerate(things):
            if count % _BATCH == 0:
                self._tools.tell(Converted(self._percent))
                BRAKE.is_off.wait()
            yield thing


def _is_same(file: File, found: Found) -> bool:
    return (*file[:4], file.stamp) == found


def identify(
    found: Sequence[Found], known: Mapping[str, File], absent: Mapping[str, File], listed: dict[str, int]
) -> tuple[dict[str, Found], dict[str, int]]:
    """An id comes from the path within the folder. Where folders share a path, later files add their size.

    It also returns the namesakes, those `listed` before included.
    """
    earlier = listed | {file_id: file.size for file_id, file in known.items()}
    plain_ids = [_hashed(it.path) for it in found]
    given: dict[str, Found] = {}
    namesakes = dict(listed)
    for plain_id, it in sorted(zip(plain_ids, found, strict=True), key=lambda it: earlier.get(it[0]) != it[1].size):
        file_id = plain_id
        if plain_id in given and given[plain_id].size == it.size:
            continue  # A copy.
        if earlier.get(plain_id) != it.size:
            sized_id = _hashed(f"{it.path}\0{it.size}")
            if plain_id in given or plain_id in absent or sized_id in earlier:
                file_id, namesakes[sized_id] = sized_id, it.size
                if holder := given.get(plain_id) or absent.get(plain_id):
                    namesakes[plain_id] = holder.size
        given.setdefault(file_id, it)
    return given, namesakes


def _hashed(text: str) -> str:
    return f"{FILE_PREFIX}{hashlib.blake2b(os.fsencode(normalize('NFC', text)), digest_size=8).hexdigest()}"


def _seconds(path: Path, size: int, max_bytes: int) -> int | None:
    """Graphics have a constant rate. A video's length stays unknown until it is converted."""
    suffix = suffix_of(path.name)
    if suffix == ".dat":
        with path.open("rb") as file:
            if file.read(4) not in _VIDEO_CD_OPENINGS:
                raise Failure(Cause.DAMAGED, detail="it is no video")
    graphics = zips.graphics_size(path, max_bytes) if suffix == ".zip" else size if suffix == GRAPHICS else 0
    return round(graphics / GRAPHICS_BYTES_PER_SECOND) or None


def _file(found: Found, seconds: int | None) -> File:
    name = name_of_file(one_line(found.path))
    words = folded(f"{name.artist or ''} {name.title} {name.disc or ''}")
    return File(
        *found[:4], name.title, name.artist, name.disc, name.youtube_id, name.is_multiplex, seconds, words, found.stamp
    )
