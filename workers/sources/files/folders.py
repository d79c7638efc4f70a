"""Finds the songs in the owner's folders, and never leaves them."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple
from unicodedata import normalize

from roadie.library.storage import lease_of_folder
from roadie.model.failures import Cause, Failure
from roadie.model.own_files import File
from roadie.model.tracks import id_of_stem
from workers.runner.messages import Toolbox

GRAPHICS = ".cdg"
SOUNDS = (".mp3", ".m4a", ".ogg", ".opus", ".flac", ".wav", ".wma", ".aac")
_VIDEOS = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".divx", ".wmv", ".asf", ".flv", ".f4v", ".ogv"),
    *(".mpg", ".mpeg", ".vob", ".dat", ".ts", ".m2ts", ".mts", ".rm", ".rmvb", ".dv", ".mxf"),
}
# What systems and file servers keep for themselves, such as deleted files and thumbnails.
_HOUSEKEEPING = {
    "__MACOSX",
    "@eaDir",
    "#recycle",
    "@Recycle",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
}


class Found(NamedTuple):
    """What a listing tells of a `File`."""

    folder: int
    path: str
    sound_name: str | None
    size: int
    stamp: int


class Folder(NamedTuple):
    """One that may be a disk of its own."""

    within: str
    is_mount: bool
    """Otherwise it is empty or can't be read, as a mount point looks without its disk."""


class Skipped(NamedTuple):
    path: str
    reason: str


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def is_housekeeping(name: str) -> bool:
    """Not every name with a dot first: "...Baby One More Time" and ".38 Special" are songs."""
    return name in _HOUSEKEEPING or (name.startswith(".") and (name[1:2] == "_" or name[1:2].isalpha()))


def _is_roadies(name: str) -> bool:
    """Its own folder, or a backup of that, may lie among the owner's."""
    return bool(id_of_stem(name.removesuffix(".mp4")) or lease_of_folder(name))


def walk(folders: Sequence[Path], place: int) -> Iterator[Found | Skipped | Folder]:
    waiting: list[tuple[str, int | None]] = [("", None)]
    while waiting:
        within, parents_device = waiting.pop()
        try:
            device = (folders[place] / within).stat().st_dev
            with os.scandir(folders[place] / within) as listing:
                entries = sorted((it for it in listing if not is_housekeeping(it.name)), key=lambda it: it.name)
        except OSError as error:
            yield Skipped(within, f"the folder can't be read: {error.strerror}")
            device, entries = parents_device or 0, []
        if not entries or device != parents_device:
            yield Folder(within, is_mount=bool(entries))
        statuses = {}
        for entry in (it for it in entries if not _is_roadies(it.name)):
            try:
                if entry.is_symlink() and not _is_inside(Path(entry.path), folders):
                    yield Skipped(within + entry.name, "it is a link that leads out of the folders")
                elif entry.is_dir(follow_symlinks=False):
                    waiting.append((f"{within}{entry.name}/", device))
                elif S_ISREG((status := entry.stat()).st_mode):  # Unlike `is_file`, it fails for a dangling link.
                    statuses[entry.name] = status.st_size, int(status.st_mtime)
            except OSError as error:
                yield Skipped(within + entry.name, f"it can't be read: {error.strerror}")
        yield from _songs_among(statuses, place, within)


def _songs_among(statuses: dict[str, tuple[int, int]], place: int, within: str) -> Iterator[Found | Skipped]:
    """`statuses` has each file's size and time of change."""
    by_stem: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in statuses:
        by_stem[normalize("NFC", name.rpartition(".")[0]).casefold().strip()][suffix_of(name)] = name
    for names in by_stem.values():
        sound = next((names[it] for it in SOUNDS if it in names), None)
        for suffix, name in names.items():
            if suffix in SOUNDS and GRAPHICS not in names:
                yield Skipped(within + name, "half a pair: there is no .cdg beside it")
            elif suffix == GRAPHICS and not sound:
                yield Skipped(within + name, "half a pair: there is no .mp3 beside it")
            elif suffix == GRAPHICS and sound and not statuses[sound][0]:
                yield Skipped(within + sound, "it is empty")
            elif suffix in (GRAPHICS, ".zip") or suffix in _VIDEOS:
                beside = sound if suffix == GRAPHICS else None
                stamp = zlib.crc32(f"{statuses[name]} {statuses.get(beside or '')}".encode())
                found = Found(place, within + name, beside, statuses[name][0], stamp)
                yield found if found.size else Skipped(found.path, "it is empty")


def locate(folders: Sequence[Path], file: File) -> list[Path]:
    """The file, and any sound beside it. Another machine may list the folders in another order."""
    changed = []
    for place, folder in enumerate(folders):
        main = folder / file.path
        paths = [main, main.with_name(file.sound_name)] if file.sound_name else [main]
        with suppress(OSError):
            if all(_is_inside(it, folders) and it.is_file() and os.access(it, os.R_OK) for it in paths):
                # Only the size tells it from another folder's file of the same name.
                if main.stat().st_size == file.size:
                    return paths
                if place == file.folder:
                    changed = paths
    if not changed:
        raise Failure(Cause.FILE_MISSING, detail=ascii(file.path))
    return changed


def require_readable(_tools: Toolbox, folders: Sequence[Path], file: File) -> None:
    """To its end. ffmpeg takes a disk that fails, or goes away, for a damaged file."""
    try:
        for path in locate(folders, file):
            with path.open("rb") as opened:
                while opened.read(1 << 20):
                    pass
    except OSError as error:
        raise Failure(Cause.FILE_MISSING, detail=str(error)) from None


def _is_inside(path: Path, folders: Sequence[Path]) -> bool:
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in folders)


def without_songs(_tools: Toolbox, folders: Sequence[Path]) -> list[Path]:
    return [it for place, it in enumerate(folders) if not any(type(each) is Found for each in walk(folders, place))]
