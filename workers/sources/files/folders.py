"""Finds the songs in the owner's folders, and never leaves them."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
_BLOCK_BYTES = 1 << 19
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


def _is_roadies(name: str, folder: Path) -> bool:
    """Its own folder, or a backup of that, may lie among the owner's."""
    if id_of_stem(stem := name.removesuffix(".mp4")):
        return folder.name == "previews" or (folder / f"{stem}.json").exists()
    return bool(lease_of_folder(name))


def walk(folders: Sequence[Path], place: int) -> Iterator[Found | Skipped | Folder]:
    waiting: list[tuple[str, int | None]] = [("", None)]
    while waiting:
        within, parents_device = waiting.pop()
        folder = folders[place] / within
        try:
            device = folder.stat().st_dev
            with os.scandir(folder) as listing:
                entries = sorted((it for it in listing if not is_housekeeping(it.name)), key=lambda it: it.name)
        except OSError as error:
            yield Skipped(within, f"the folder can't be read: {error.strerror}")
            device, entries = parents_device or 0, []
        if not entries or device != parents_device:
            yield Folder(within, is_mount=bool(entries))
        statuses = {}
        for entry in (it for it in entries if not _is_roadies(it.name, folder)):
            try:
                if entry.is_symlink() and not _is_inside(Path(entry.path), folders):
                    yield Skipped(within + entry.name, "it is a link that leads out of the folders")
                elif entry.is_dir(follow_symlinks=False):
                    waiting.append((f"{within}{entry.name}/", device))
                elif S_ISREG((status := entry.stat()).st_mode):  # Unlike `is_file`, it fails for a dangling link.
                    statuses[entry.name] = status
            except OSError as error:
                yield Skipped(within + entry.name, f"it can't be read: {error.strerror}")
        yield from _songs_among(statuses, place, within)


def _songs_among(statuses: dict[str, os.stat_result], place: int, within: str) -> Iterator[Found | Skipped]:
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
            elif suffix == GRAPHICS and sound and not statuses[sound].st_size:
                yield Skipped(within + sound, "it is empty")
            elif suffix in (GRAPHICS, ".zip") or suffix in _VIDEOS:
                beside = sound if suffix == GRAPHICS else None
                stamp = _stamp(statuses[it] for it in (name, beside) if it)
                found = Found(place, within + name, beside, statuses[name].st_size, stamp)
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


def _stamp(statuses: Iterable[os.stat_result]) -> int:
    return zlib.crc32(str([(it.st_size, int(it.st_mtime)) for it in statuses]).encode())


def read_through(tools: Toolbox, folders: Sequence[Path], file: File, *, to_the_end: bool) -> tuple[list[Path], int]:
    """Its paths, and its stamp as it is now. ffmpeg would take a disk that fails for a damaged file."""
    try:
        paths = locate(folders, file)
        stamp = _stamp(path.stat() for path in paths)
        for path in paths:
            with path.open("rb") as opened:
                while opened.read(_BLOCK_BYTES) and to_the_end:
                    tools.tell(None)
    except OSError as error:
        raise Failure(Cause.FILE_MISSING, detail=str(error)) from None
    return paths, stamp


def _is_inside(path: Path, folders: Sequence[Path]) -> bool:
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in folders)


def without_songs(_tools: Toolbox, folders: Sequence[Path]) -> list[Path]:
    return [it for place, it in enumerate(folders) if not any(type(each) is Found for each in walk(folders, place))]
