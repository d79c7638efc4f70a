"""Finds the songs in the owner's folders, and never leaves them."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_IROTH, S_ISREG
from typing import NamedTuple
from unicodedata import normalize

from roadie.model.failures import Cause, Failure
from roadie.model.jobs import lease_of_folder
from roadie.model.own_files import File
from roadie.model.tracks import id_of_stem
from workers.runner.messages import Toolbox

GRAPHICS = ".cdg"
_BLOCK_BYTES = 1 << 19
_MOST_TEXTS_READ = 5
SOUNDS = (".mp3", ".m4a", ".ogg", ".opus", ".flac", ".wav", ".wma", ".aac")
_VIDEOS = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".divx", ".wmv", ".asf", ".flv", ".f4v", ".ogv"),
    *(".mpg", ".mpeg", ".vob", ".dat", ".ts", ".m2ts", ".mts", ".rm", ".rmvb", ".dv", ".mxf"),
}
# What systems and file servers keep for themselves, such as deleted files and thumbnails.
_HOUSEKEEPING = re.compile(
    r"""\.[_@]|\.[^\W\d]|(?:__macosx|lost\+found|system\ volume\ information|\$recycle\.bin|recycle[rd]|trashbox
    |[\#@~](?:syno|recently-)?(?:recycle|snapshots?)(?:\.bin)?|@(?:eadir|__thumb|tmp|transcode|sharebin|sharesnap|syno\w+)
    |network\ (?:trash(?:es)?\ folder|recycle\ bin.*)|temporary\ items|backups\.backupdb|found\.\d{3})$""",
    re.IGNORECASE | re.VERBOSE,
)
_SUBTITLES = (".ass", ".ssa", ".srt", ".vtt")
_LANGUAGE = re.compile(r"(?:\.[a-z]{2,3}(?:-\w{2,4})?|\.english)(?:\.(?:forced|default|sdh))?$")
_LEFTOVER = re.compile(r"\.(?:f\d{2,3}(?:-\w+)?|f(?:hls|dash)-[\w-]+|temp)\.\w+$")
_ULTRASTAR_FILES = re.compile(rb"^#(?:VIDEO|MP3|AUDIO|VOCALS|INSTRUMENTAL):(.*?)\s*$", re.MULTILINE | re.IGNORECASE)
_UNUSABLE = {
    **dict.fromkeys((".rar", ".7z", ".iso"), "Roadie can't open this kind of archive. Unpack it"),
    **dict.fromkeys(
        (".kar", ".mid", ".midi", ".kfn", ".kma", ".mcg", ".kok", ".st3"),
        "Roadie can't play this format. Convert it to a video or to MP3+G",
    ),
}
NO_PERMISSION = "Roadie's user has no permission to read it. Allow that, as with `chmod -R a+rX`"


class Found(NamedTuple):
    """What a listing tells of a `File`."""

    folder: int
    path: str
    beside: str | None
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
    return bool(_HOUSEKEEPING.match(name))


def _is_roadies(name: str, folder: Path) -> bool:
    """Its own folder, or a backup of that, may lie among the owner's."""
    if name.endswith(".mp4") and id_of_stem(stem := name.removesuffix(".mp4")):
        return folder.name == "previews" or (folder / f"{stem}.json").exists()
    return name.startswith("roadie-") and bool(lease_of_folder(name))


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
            yield Skipped(within, why_unreadable(error))
            device, entries = parents_device or 0, []
        if not entries or device != parents_device:
            yield Folder(within, is_mount=bool(entries))
        statuses = {}
        for entry in (it for it in entries if not _is_roadies(it.name, folder)):
            try:
                if entry.is_symlink() and not _is_inside(Path(entry.path), folders):
                    yield Skipped(
                        within + entry.name, "it is a link that leads out of the folders. Add its target to them"
                    )
                elif entry.is_dir(follow_symlinks=False):
                    waiting.append((f"{within}{entry.name}/", device))
                elif S_ISREG((status := entry.stat()).st_mode):  # Unlike `is_file`, it fails for a dangling link.
                    statuses[entry.name] = status
            except OSError as error:
                yield Skipped(within + entry.name, why_unreadable(error))
        yield from _songs_among(statuses, place, within, folder)


def why_unreadable(error: OSError) -> str:
    return NO_PERMISSION if isinstance(error, PermissionError) else f"it can't be read: {error.strerror}"


def _songs_among(
    statuses: dict[str, os.stat_result], place: int, within: str, folder: Path
) -> Iterator[Found | Skipped]:
    by_stem: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in statuses:
        stem, suffix = normalize("NFC", name.rpartition(".")[0]).casefold().strip(), suffix_of(name)
        if suffix in _SUBTITLES and not statuses[name].st_size:  # It would hide others that have the words.
            continue
        by_stem[stem][suffix] = name
        if suffix in _SUBTITLES and _LANGUAGE.search(stem):  # As in "Africa.en.srt".
            by_stem[_LANGUAGE.sub("", stem)].setdefault(suffix, name)
    backgrounds = _ultrastars_files(folder, [names[".txt"] for names in by_stem.values() if ".txt" in names])
    for names in by_stem.values():
        for suffix, name in names.items():
            if suffix == GRAPHICS or suffix == ".zip" or suffix in _VIDEOS:
                partners = SOUNDS if suffix == GRAPHICS else () if suffix == ".zip" else _SUBTITLES
                beside = next((names[it] for it in partners if it in names), None)
                parts = {it: statuses[it] for it in (name, beside) if it}
                if skipped := _objection(parts, folder, backgrounds):
                    yield Skipped(within + skipped.path, skipped.reason)
                else:
                    yield Found(place, within + name, beside, statuses[name].st_size, _stamp(parts.values()))
            elif suffix in SOUNDS and GRAPHICS not in names and not backgrounds:
                yield Skipped(within + name, "half a pair: there is no .cdg beside it. Give both halves the same name")
            elif suffix in _UNUSABLE:
                yield Skipped(within + name, _UNUSABLE[suffix])


def _objection(parts: dict[str, os.stat_result], folder: Path, backgrounds: set[str]) -> Skipped | None:
    name, *beside = parts
    if not beside and suffix_of(name) == GRAPHICS:
        return Skipped(name, "half a pair: there is no .mp3 beside it. Give both halves the same name")
    if _LEFTOVER.search(name):
        return Skipped(name, "it is a part of a download that yt-dlp never finished. Download it again")
    if backgrounds and name.casefold() in backgrounds:
        return Skipped(name, "it is the background of an UltraStar song, and has no words. Export the song as a video")
    for part, status in parts.items():
        if not status.st_size:
            return Skipped(part, "it is empty. Copy it again")
        if not status.st_mode & S_IROTH and not os.access(folder / part, os.R_OK):
            return Skipped(part, NO_PERMISSION)
    return None


def _ultrastars_files(folder: Path, texts: list[str]) -> set[str]:
    named: set[str] = set()
    for text in texts[:_MOST_TEXTS_READ]:
        with suppress(OSError), (folder / text).open("rb") as file:
            if found := _ULTRASTAR_FILES.findall(file.read(4096)):
                # Its encoding may not be that of the names on the disk, so its own name counts too.
                named |= {os.fsdecode(it).strip().casefold() for it in found}
                named |= {f"{text[:-4]}{suffix}".casefold() for suffix in _VIDEOS}
    return named


def locate(folders: Sequence[Path], file: File) -> list[Path]:
    """The file, and any beside it. Another machine may list the folders in another order."""
    changed = []
    for place, folder in enumerate(folders):
        main = folder / file.path
        paths = [main, main.with_name(file.beside)] if file.beside else [main]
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
