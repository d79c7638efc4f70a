"""The disks that the owner's files lie on: which are missing in a scan, and which this worker can read just now."""

import os
import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from roadie.base.files import open_fresh
from roadie.base.waiting import Probe
from roadie.library.collection import Collection
from roadie.model.failures import Failure
from roadie.model.own_files import Disk, File
from workers.sources.files.folders import Found, locate

# Enough for a sleeping disk to start.
_PATIENCE_SECONDS = 5

Disks = dict[tuple[int, str], Disk]
"""By the folder's place and the path within it."""


def find_missing(disks: Disks, found: Sequence[Found], known: Mapping[str, File]) -> tuple[set[Disk], dict[str, File]]:
    """The disks that show no songs, and the songs that were on them."""
    folders = {(it.folder, _folder_of(it.path)) for it in found}
    with_songs = {(place, within) for place, folder in folders for within in _way_down_to(folder)}
    bare = {key: disk for key, disk in disks.items() if key not in with_songs}
    missing = {disk for disk in bare.values() if not disk.within}
    absent, present = {}, {(_name_of(it.path), it.size) for it in found} if bare else set()
    for file_id, file in known.items() if bare else ():
        disk = next(filter(None, (bare.get((file.folder, it)) for it in _way_down_to(file.path))), None)
        # A plain folder is also left empty when its files are moved.
        if disk and (disk.is_mount or (_name_of(file.path), file.size) not in present):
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


def _name_of(path: str) -> str:
    return path.rpartition("/")[2]


def _way_down_to(path: str) -> list[str]:
    return ["", *(path[: place + 1] for place, letter in enumerate(path) if letter == "/")]


def look_at_disks(collection: Collection, folders: tuple[Path, ...]) -> None:
    """Tell the cluster which disks this fetch worker can't read. One that hangs holds up no other."""
    answers = {disk: _probe(folders, disk).start(_PATIENCE_SECONDS) for disk in collection.disks()}
    unseen = set(answers)
    for disk, answer in answers.items():
        with suppress(TimeoutError):
            unseen -= {disk} if answer() else set()
    collection.note_unseen(f"fetch@{socket.gethostname()}", unseen)


@lru_cache(256)
def _probe(folders: tuple[Path, ...], disk: Disk) -> Probe[bool]:
    return Probe(partial(_opens_a_sample, folders, disk))


def _opens_a_sample(folders: Sequence[Path], disk: Disk) -> bool:
    for sample in disk.samples:
        with suppress(Failure, OSError):
            os.close(open_fresh(locate(folders, sample)[0]))
            return True
    return False
