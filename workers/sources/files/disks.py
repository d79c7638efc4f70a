"""The disks that the owner's files lie on: which are missing in a scan, and which this worker can read just now."""

import socket
import threading
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from posixpath import basename

from roadie.base.waiting import Probe
from roadie.library.collection import Collection
from roadie.model.failures import Failure
from roadie.model.own_files import Disk, File
from workers.sources.files.folders import Found, locate

# A disk that takes longer, as one that sleeps may, counts as hanging until it answers.
PATIENCE_SECONDS = 4

Disks = dict[tuple[int, str], Disk]
"""By the folder's place and the path within it."""


def find_missing(
    disks: Disks, expected: Container[tuple[int, str]], found: Sequence[Found], known: Mapping[str, File]
) -> tuple[set[Disk], dict[str, File]]:
    """The disks that should have songs and show none, and the songs that were on them."""
    folders = {(it.folder, _folder_of(it.path)) for it in found}
    with_songs = {(place, within) for place, folder in folders for within in _way_down_to(folder)}
    bare = {key: disk for key, disk in disks.items() if key not in with_songs}
    missing = {disk for key, disk in bare.items() if key in expected or not disk.within}
    absent, present = {}, {(basename(it.path), it.size) for it in found} if bare else set()
    for file_id, file in known.items() if bare else ():
        disk = next(filter(None, (bare.get((file.folder, it)) for it in _way_down_to(file.path))), None)
        # A plain folder is also left empty when its files are moved.
        if disk and (disk.is_mount or (basename(file.path), file.size) not in present):
            missing.add(disk)
            absent[file_id] = file
    return missing, absent


def with_samples(disks: Disks, missing: set[Disk], files: Iterable[File]) -> Iterator[Disk]:
    """Those worth watching."""
    watched = {key: disk for key, disk in disks.items() if disk.is_mount or disk in missing}
    by_folder: defaultdict[tuple[int, str], list[File]] = defaultdict(list)
    for file in files:
        by_folder[file.folder, _folder_of(file.path)].append(file)
    by_disk: dict[Disk, list[File]] = {disk: [] for disk in missing}
    for (place, folder), theirs in by_folder.items():
        nearest = [watched[place, it] for it in _way_down_to(folder) if (place, it) in watched][-1]
        by_disk.setdefault(nearest, []).extend(theirs)
    for disk, theirs in by_disk.items():
        yield disk._replace(samples=tuple(theirs[:: len(theirs) // 3 + 1]))


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _way_down_to(path: str) -> list[str]:
    return ["", *(path[: place + 1] for place, letter in enumerate(path) if letter == "/")]


class Watch:
    """What this process knows of the disks. Each is asked in its own thread, so one that hangs holds up no other."""

    def __init__(self) -> None:
        self._probes: dict[Disk, Probe[bool]] = {}
        self._hanging: set[Disk] = set()
        self._stuck_on: set[File] = set()
        self._looking = threading.Lock()

    def hangs(self, file: File) -> bool:
        return file in self._stuck_on or any(disk.holds(file) for disk in self._hanging)

    def note_hang(self, file: File) -> None:
        """Its disk then counts as hanging until this file answers, as the samples may come from a cache."""
        self._stuck_on.add(file)

    def look(self, collection: Collection, folders: Sequence[Path], *, publish: bool) -> None:
        with self._looking:
            probes = {it: self._probes.get(it) or Probe(partial(self._sees, folders, it)) for it in collection.disks()}
            self._probes = probes
            answers = {disk: probe.start(PATIENCE_SECONDS) for disk, probe in probes.items()}
            seen = {}
            for disk, answer in answers.items():
                with suppress(TimeoutError):
                    seen[disk] = answer()
            self._hanging = probes.keys() - seen.keys()
            if publish:
                collection.note_unseen(f"fetch@{socket.gethostname()}", [it for it in probes if not seen.get(it)])

    def _sees(self, folders: Sequence[Path], disk: Disk) -> bool:
        for file in filter(disk.holds, list(self._stuck_on)):
            # A file on a share below this disk says nothing about this one.
            if not any(it.holds(file) and len(it.within) > len(disk.within) for it in self._probes):
                _can_read(folders, file)
                self._stuck_on.discard(file)
        return any(_can_read(folders, sample) for sample in disk.samples)


WATCH = Watch()


def _can_read(folders: Sequence[Path], file: File) -> bool:
    with suppress(Failure, OSError), locate(folders, file)[0].open("rb") as opened:
        return bool(opened.read(1))
    return False
