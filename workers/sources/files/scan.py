"""Brings the index in step with the folders. Only a new or changed file is looked into, and none with ffprobe.

This runs in the runner.
"""

import hashlib
import json
import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar
from unicodedata import normalize
from zipfile import BadZipFile, ZipFile

from redis import Redis
from tinytag import TinyTag, TinyTagException

from roadie.base.connection import connect, despite_outages, redis_time
from roadie.base.files import read_fresh, write_atomically
from roadie.base.text import one_line, printable
from roadie.board.recent import Unplayable
from roadie.library.collection import LAST_SCAN, Collection, ScanReport
from roadie.library.index import Index
from roadie.model.failures import Cause, Failure
from roadie.model.name_search import artist_and_title
from roadie.model.own_files import FILE_PREFIX, Disk, File
from roadie.model.tracks import Track
from workers.names.order import Pair, titles_first
from workers.names.paths import FileName, as_spoken, name_of_file, says_nothing
from workers.runner.messages import BRAKE, Converted, Toolbox
from workers.sources.files import zips
from workers.sources.files.conversion import GRAPHICS_BYTES_PER_SECOND
from workers.sources.files.disks import Disks, find_missing, with_samples
from workers.sources.files.folders import GRAPHICS, Found, Skipped, suffix_of, walk, why_unreadable

T = TypeVar("T")

_BATCH = 500
_AFTER_OUTAGE_SECONDS = 0.3
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")
_MOST_GARBLED_LETTERS = 3
_GARBLED = (
    "its name isn't UTF-8, so guests see it garbled or not at all. "
    "Rename it, as with `convmv`, or mount its disk with `iocharset=utf8`"
)
_VIDEO_CD_OPENINGS = (b"RIFF", b"\0\0\1\xba")


@dataclass(frozen=True, kw_only=True)
class Request:
    folders: Sequence[Path]
    notes: Path
    names: Mapping[str, Track]
    """Those that the owner has corrected."""
    orders: Mapping[str, bool] = field(default_factory=dict)
    """For the folders that the owner has turned round, whether the title comes first."""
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
    orders: dict[str, bool] = field(default_factory=dict)
    """Those that the last scan followed."""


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
        self._collection, self._index, self._unplayable = Collection(redis), Index(redis), Unplayable(redis)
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
            self._unplayable.forget(gone[start : start + _BATCH])
        for file in filter(None, map(files.get, self._unplayable.files())):
            self._skip(file.folder, Skipped(file.path, "it turned out to be damaged or unplayable. Replace it"))
        collection.note_disks(watched := list(with_samples(disks, missing, files.values())))
        if not collection.is_published() or notes.orders != request.orders or not collection.has_groups():
            collection.note_groups(files | self._put_in_order(files))
        collection.publish()
        shares = sorted([it.folder, it.within] for it in watched if it.is_mount and it.within)
        latest = _Notes(namesakes, shares, dict(request.orders))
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
                    if garbled := 0 if it.path.isascii() else len(_NOT_UTF_8.findall(it.path)):
                        self._skip(place, Skipped(it.path, _GARBLED))
                    # With a few letters wrong, guests can still find it.
                    if garbled <= _MOST_GARBLED_LETTERS or not _NOT_UTF_8.search(it.path.rpartition("/")[2]):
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

    def _put_in_order(self, files: Mapping[str, File]) -> dict[str, File]:
        """The files whose names the collection, or the owner, shows to be the other way round."""
        pairs = {key: _pair(file) for key, file in self._in_turn(files.items()) if file.is_title_first is not None}
        orders = titles_first(pairs)
        if chosen := self._request.orders:
            orders |= {key: chosen[it.shelf[0]] for key, it in pairs.items() if it.shelf[0] in chosen}
        wrong = [key for key, order in orders.items() if order != files[key].is_title_first]
        turned: dict[str, File] = {}
        for start in range(0, len(wrong), _BATCH):
            keys = self._in_turn(wrong[start : start + _BATCH])
            batch = {key: _named(files[key], name_of_file(one_line(files[key].path), orders[key])) for key in keys}
            self._collection.put(batch)
            turned |= batch
            song_ids = {it: key for key, file in batch.items() for it in (key, file.youtube_id) if it}
            for song_id, song in self._index.get(list(song_ids)).items():
                if song.name == files[song_ids[song_id]].as_track(song_id).name:
                    self._report.turned.append(batch[song_ids[song_id]].as_track(song_id))
        return turned

    def _describe(self, batch: list[tuple[str, Found]]) -> Iterator[tuple[str, File]]:
        for file_id, it in self._in_turn(batch):
            try:
                yield file_id, _file(it, self._folders[it.folder] / it.path, self._request.max_bytes)
            except Failure as failure:
                self._skip(it.folder, Skipped(it.path, failure.detail))
            except OSError as error:
                self._skip(it.folder, Skipped(it.path, why_unreadable(error)))

    def _skip(self, place: int, skipped: Skipped) -> None:
        path = os.fsencode(self._folders[place] / skipped.path).decode(errors="backslashreplace")
        self._report.skipped.append((printable(path), printable(skipped.reason)))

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


def _file(found: Found, path: Path, max_bytes: int) -> File:
    seconds, name = _seconds(path, found.size, max_bytes), name_of_file(one_line(found.path))
    if says_nothing(name) and (
        inner := _name_inside(
            path.with_name(found.beside if found.beside and suffix_of(path.name) == GRAPHICS else path.name), max_bytes
        )
    ):
        disc = name.disc or inner.disc or (name.title if name.title[-1].isdigit() and len(name.title) > 7 else None)
        name = replace(name, title=inner.title, artist=inner.artist, disc=disc, is_title_first=None)
    return _named(
        File(*found[:4], "", None, None, name.youtube_id, name.is_multiplex, seconds, "", found.stamp, side=name.side),
        name,
    )


def _named(file: File, name: FileName) -> File:
    return file._replace(
        title=name.title, artist=name.artist, disc=name.disc, is_title_first=name.is_title_first
    ).refolded()


def _name_inside(path: Path, max_bytes: int) -> FileName | None:
    """From the names in a zip, or else from the tags."""
    with suppress(TinyTagException, BadZipFile, NotImplementedError, zlib.error), ExitStack() as stack:
        if suffix_of(path.name) != ".zip":
            tags = TinyTag.get(path, duration=False)
        else:
            graphics, sound = zips.pair_in(archive := stack.enter_context(ZipFile(path)), max_bytes)
            if not says_nothing(name := name_of_file(one_line(graphics.filename.rpartition("/")[2]))):
                return name
            tags = TinyTag.get(sound.filename, BytesIO(archive.read(sound)), duration=False)
        title, artist = one_line(tags.title or ""), one_line(tags.artist or "")
        if title and not says_nothing(name := FileName(title, as_spoken(artist) or None, None, None, False)):
            return name
    return None


def _pair(file: File) -> Pair:
    artist, title = artist_and_title(file.folded_name)
    shelf = file.within, (file.disc or "").rpartition("-")[0]
    return Pair(shelf, title, artist) if file.is_title_first else Pair(shelf, artist, title)
