"""Brings the index in step with the folders. Only a new or changed file is looked into, and none with ffprobe.

This runs in the runner.
"""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar
from unicodedata import normalize

from roadie.base.connection import connect, despite_outages, redis_time
from roadie.base.text import one_line, printable
from roadie.library.collection import Collection, ScanReport
from roadie.model.failures import Cause, Failure
from roadie.model.files import File
from roadie.model.name_search import folded
from workers.names.files import name_of_file
from workers.runner.messages import Converted
from workers.runner.toolbox import Toolbox
from workers.sources.files import zips
from workers.sources.files.conversion import GRAPHICS_BYTES_PER_SECOND
from workers.sources.files.folders import GRAPHICS, Found, Skipped, suffix_of, walk

T = TypeVar("T")

_BATCH = 500
_AFTER_OUTAGE_SECONDS = 0.3
_VIDEO_CD_OPENINGS = (b"RIFF", b"\0\0\1\xba")


def scan_folders(tools: Toolbox, folders: Sequence[Path], redis_address: str, max_bytes: int) -> ScanReport | Failure:
    """It writes as it goes, so a scan that made way for a song loses little."""
    with connect(redis_address) as redis:
        collection = Collection(redis)

        def scan_until_stored() -> ScanReport | Failure:
            while True:
                report = ScanReport(started_at=redis_time(redis))
                if not Scan(tools, folders, collection, report).run(max_bytes):
                    return Failure(Cause.FILE_MISSING, " ".join(report.troubles))
                # Unless Redis lost its data on the way.
                if collection.count() >= report.songs:
                    collection.note_report(report)
                    return report

        return despite_outages(scan_until_stored, lambda: time.sleep(_AFTER_OUTAGE_SECONDS))


class Scan:
    def __init__(self, tools: Toolbox, folders: Sequence[Path], collection: Collection, report: ScanReport) -> None:
        self._tools = tools
        self._folders = folders
        self._collection = collection
        self._report = report
        self._percent = 0

    def run(self, max_bytes: int) -> bool:
        """False, with nothing changed, if every folder is out of sight."""
        report, known = self._report, dict(self._collection.files())
        found, unread = self._walk()
        if not found:
            return False
        prefixes = {place: tuple(paths) for place, paths in unread.items()}
        files = {key: file for key, file in known.items() if file.path.startswith(prefixes.get(file.folder, ()))}
        changed = []
        for file_id, it in identify(found, known, set(files)):
            if (before := known.get(file_id)) and before[: len(it)] == it:
                files[file_id] = before
            else:
                changed.append((file_id, it))
        for start in range(0, len(changed), _BATCH):
            self._percent = 100 * start // len(changed)
            self._collection.put(batch := dict(self._describe(changed[start : start + _BATCH], max_bytes)))
            files |= batch
        gone = list(known.keys() - files.keys())
        for start in range(0, len(gone), _BATCH):
            self._collection.drop(gone[start : start + _BATCH])
        self._collection.publish({file.youtube_id: key for key, file in files.items() if file.youtube_id})
        report.songs, report.added, report.removed = len(files), len(files.keys() - known.keys()), len(gone)
        return True

    def _walk(self) -> tuple[list[Found], dict[int, list[str]]]:
        """The songs, and the parts of each folder that could not be read."""
        found: list[Found] = []
        unread = defaultdict(list)
        for place, folder in enumerate(self._folders):
            found_before = len(found)
            for it in self._in_turn(walk(self._folders, place)):
                if isinstance(it, Found):
                    found.append(it)
                    continue
                self._skip(place, it)
                if it.is_unread_folder:
                    unread[place].append(it.path)
            if len(found) == found_before:  # As a share looks when it isn't mounted.
                unread[place].append("")
                self._report.troubles.append(
                    f"{folder} shows no songs, so none of its songs was removed. Is it mounted?"
                )
        return found, unread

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


def identify(found: Sequence[Found], known: Mapping[str, File], taken: set[str]) -> Iterator[tuple[str, Found]]:
    """An id comes from the path within the folder. Where folders share a path, later files add their size."""
    plain_ids = [_hashed(it.path) for it in found]
    sizes = {file_id: known[file_id].size for file_id in taken}

    def is_newcomer(pair: tuple[str, Found]) -> bool:
        return pair[0] not in known or known[pair[0]].size != pair[1].size

    for file_id, it in sorted(zip(plain_ids, found, strict=True), key=is_newcomer):
        if sizes.get(file_id) == it.size:
            continue  # A copy.
        if is_newcomer((file_id, it)) or file_id in sizes:
            sized_id = _hashed(f"{it.path}\0{it.size}")
            file_id = sized_id if file_id in sizes or sized_id in known else file_id
        if file_id not in sizes:
            sizes[file_id] = it.size
            yield file_id, it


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
    return File(*found, name.title, name.artist, name.disc, name.youtube_id, name.is_multiplex, seconds, words)
