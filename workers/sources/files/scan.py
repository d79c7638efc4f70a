"""Brings the index in step with the folders. Only a new or changed file is looked into, and none with ffprobe.

This runs in the runner.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from unicodedata import normalize

from redis import Redis

from roadie.base.connection import connect, despite_outages, redis_time
from roadie.base.files import read_fresh, write_atomically
from roadie.base.text import one_line, printable
from roadie.board.recent import Unplayable
from roadie.library.collection import Collection, ScanReport
from roadie.model.failures import Cause, Failure
from roadie.model.name_search import folded
from roadie.model.own_files import Disk, File
from workers.names.paths import name_of_file
from workers.runner.messages import Converted, Toolbox
from workers.sources.files import zips
from workers.sources.files.conversion import GRAPHICS_BYTES_PER_SECOND
from workers.sources.files.disks import Disks, find_missing, with_samples
from workers.sources.files.folders import GRAPHICS, Found, Skipped, suffix_of, walk

T = TypeVar("T")

_BATCH = 500
_AFTER_OUTAGE_SECONDS = 0.3
_VIDEO_CD_OPENINGS = (b"RIFF", b"\0\0\1\xba")


def scan_folders(
    tools: Toolbox, folders: Sequence[Path], redis_address: str, id_list: Path, max_bytes: int
) -> ScanReport | Failure:
    """It writes as it goes, so a scan that made way for a song loses little."""
    with connect(redis_address) as redis:
        collection = Collection(redis)

        def scan_until_stored() -> ScanReport | Failure:
            while True:
                report = ScanReport(started_at=redis_time(redis))
                if not Scan(tools, folders, redis, report).run(id_list, max_bytes):
                    return Failure(Cause.FILE_MISSING, " ".join(report.troubles))
                # Unless Redis lost its data on the way.
                if collection.count() >= report.songs:
                    collection.note_report(report)
                    return report

        return despite_outages(scan_until_stored, lambda: time.sleep(_AFTER_OUTAGE_SECONDS))


class Scan:
    def __init__(self, tools: Toolbox, folders: Sequence[Path], redis: Redis, report: ScanReport) -> None:
        self._tools = tools
        self._folders = folders
        self._collection = Collection(redis)
        self._unplayable = Unplayable(redis)
        self._report = report
        self._percent = 0

    def run(self, id_list: Path, max_bytes: int) -> bool:
        """False, with nothing changed, if every folder is out of sight."""
        report, known = self._report, dict(self._collection.files())
        found, disks = self._walk()
        missing, absent = find_missing(disks, found, known)
        advice = "shows no songs, so they are not offered until it is back. Is it mounted?"
        report.troubles = sorted(f"{disk.path} {advice}" for disk in missing)
        if not found:
            return False
        files, changed = dict(absent), []
        for file_id, it in identify(found, known, absent, id_list):
            if (before := known.get(file_id)) and (*before[:4], before.stamp) == it:
                files[file_id] = before
            else:
                changed.append((file_id, it))
        for start in range(0, len(changed), _BATCH):
            self._percent = 100 * start // len(changed)
            self._collection.put(batch := dict(self._describe(changed[start : start + _BATCH], max_bytes)))
            self._unplayable.forget([*batch, *(it.youtube_id for it in batch.values() if it.youtube_id)])
            files |= batch
        gone = list(known.keys() - files.keys())
        for start in range(0, len(gone), _BATCH):
            self._collection.drop(gone[start : start + _BATCH])
        self._collection.note_disks(with_samples(disks, missing, files.values()))
        self._collection.publish({file.youtube_id: key for key, file in files.items() if file.youtube_id})
        report.songs, report.added, report.removed = len(files), len(files.keys() - known.keys()), len(gone)
        return True

    def _walk(self) -> tuple[list[Found], Disks]:
        """The songs, and the folders that are disks of their own, were so before, or look unmounted."""
        found: list[Found] = []
        disks = {(it.folder, it.within): it for it in self._collection.disks() if it.is_mount}
        for place, folder in enumerate(self._folders):
            for it in self._in_turn(walk(self._folders, place)):
                if isinstance(it, Found):
                    found.append(it)
                elif isinstance(it, Skipped):
                    self._skip(place, it)
                else:
                    is_mount = it.is_mount or not it.within or (place, it.within) in disks
                    disks[place, it.within] = Disk(place, it.within, printable(str(folder / it.within)), is_mount)
        return found, {key: disk for key, disk in disks.items() if disk.folder < len(self._folders)}

    def _describe(self, batch: list[tuple[str, Found]], max_bytes: int) -> Iterator[tuple[str, File]]:
        for file_id, it in self._in_turn(batch):
            try:
                yield file_id, _file(it, _seconds(self._folders[it.folder] / it.path, it.size, max_bytes))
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
                while not self._tools.gate.wait(60):
                    self._tools.tell(Converted(self._percent))
            yield thing


def identify(
    found: Sequence[Found], known: Mapping[str, File], absent: Mapping[str, File], id_list: Path
) -> list[tuple[str, Found]]:
    """An id comes from the path within the folder. Where folders share a path, later files add their size.

    `id_list` keeps the sizes of such namesakes, so that each has the same id after Redis has lost its data.
    """
    listed: dict[str, int] = {}
    with suppress(FileNotFoundError, ValueError):
        listed = json.loads(read_fresh(id_list))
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
    if namesakes != listed:
        write_atomically(id_list, json.dumps(namesakes).encode())
    return list(given.items())


def _hashed(text: str) -> str:
    return f"file.{hashlib.blake2b(os.fsencode(normalize('NFC', text)), digest_size=8).hexdigest()}"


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
