"""The songs on shared storage: an MP4 and a JSON description each. These files are the library's truth."""

import errno
import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from roadie.base import Trouble
from roadie.base.files import (
    delete_even_if_open,
    exists_fresh,
    flush,
    read_fresh,
    replace_even_if_open,
    stat_fresh,
    write_atomically,
)
from roadie.base.records import Record
from roadie.library.storage import Storage
from roadie.model.failures import Cause, Failure
from roadie.model.links import Link
from roadie.model.soundness import PROBE_ARGUMENTS, Lengths, find_problem
from roadie.model.tracks import TRACK_JSON, Recipe, Track, file_stem, id_of_stem, is_youtube_id


class UnreadableTrack(Trouble):
    """The song is there, but its description is missing or damaged."""

    remedy = "Run `roadie library verify`."


class Library:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._folder = f"{storage.library}/"  # Making a Path takes longer than reading a description.

    def media_path(self, external_id: str) -> Path:
        return self._storage.library / f"{file_stem(external_id)}.mp4"

    def ids(self) -> list[str]:
        return self._ids(".mp4")

    def described_ids(self) -> list[str]:
        """Also those that have lost their video."""
        return self._ids(".json")

    def read(self, external_id: str) -> Track | None:
        """None if the song has no video."""
        return None if self.size(external_id) is None else self.description(external_id)

    def size(self, external_id: str) -> int | None:
        """Of its video, if it has one."""
        name = f"{file_stem(external_id)}.mp4"
        try:
            return stat_fresh(self._folder + name).st_size
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unreadable(f"{name} can't be opened", error) from None

    def description(self, external_id: str) -> Track:
        name = f"{file_stem(external_id)}.json"
        try:
            track = TRACK_JSON.validate_json(read_fresh(self._folder + name))
        except OSError as error:
            raise self._unreadable(f"{name} can't be read", error) from None
        except ValueError:
            raise UnreadableTrack(f"{name} is damaged") from None
        if track.external_id != external_id:
            raise UnreadableTrack(f"{name} describes another song")
        if not track.size_bytes and (size := self.size(external_id)):
            # So version 0.2.0 stored a song whose chosen sound was still to be made.
            return replace(track, size_bytes=size, recipe=Recipe("", steps=("an earlier sound",)))
        return track

    def described(self, external_id: str) -> Track | None:
        with suppress(UnreadableTrack):
            return self.description(external_id)
        return None

    def playable(self, external_id: str) -> Track | None:
        """None if its video is missing or has the wrong size."""
        if not (size := self.size(external_id)):
            return None
        track = self.description(external_id)
        return track if track.size_bytes == size else None

    def find(self, external_id: str) -> Track | None:
        """The song, if it is whole. Fetching one that isn't repairs it."""
        with suppress(UnreadableTrack):
            return self.playable(external_id)
        return None

    def publish(self, track: Track, media: Path) -> Track:
        """Move a verified file in. The MP4 comes last, so a song never exists without its description."""
        track = replace(track, size_bytes=media.stat().st_size, added_at=time.time())
        self.describe(track, drafts=media.parent)
        replace_even_if_open(media, self.media_path(track.external_id))
        return track

    def describe(self, track: Track, drafts: Path | None = None) -> None:
        text = TRACK_JSON.dump_json(track, indent=2)
        write_atomically(self.media_path(track.external_id).with_suffix(".json"), text, drafts)

    def require_deletable(self) -> None:
        """Not by a trial write, which a full disk would refuse."""
        if not os.access(self._storage.library, os.W_OK):
            raise Failure(Cause.STORAGE_UNWRITABLE, detail=f"nothing can be deleted from {self._storage.library}")

    def delete(self, external_id: str) -> None:
        media = self.media_path(external_id)
        for path in (media, media.with_suffix(".json")):
            if path.is_dir() and not path.is_symlink():
                with suppress(OSError):  # Whatever is in it is not ours.
                    path.rmdir()
            else:
                delete_even_if_open(path)

    def _unreadable(self, what: str, error: OSError) -> Trouble:
        """A share that is down, or a machine that is short of memory, says nothing about the song."""
        if (failure := Failure.of(error)).policy.tries > 1 and error.errno != errno.ELOOP:
            return failure
        self._storage.require_mounted()
        return UnreadableTrack(f"{what}: {error.strerror}")

    def _ids(self, suffix: str) -> list[str]:
        """Raises Failure if the mount is missing, which must never read as an empty library."""
        self._storage.require_mounted()
        names = os.listdir(self._storage.library)  # noqa: PTH208  A Path for each of 100,000 names takes a second.
        found = (id_of_stem(name.removesuffix(suffix)) for name in names if name.endswith(suffix))
        return sorted(filter(None, found))


@dataclass(frozen=True)
class Obstacle:
    """Why they have not gone yet."""

    text: str
    damaged_id: str = ""


OBSTACLE = Record("roadie:catalogue:obstacle", Obstacle)


class Removals:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def ask(self, external_ids: Iterable[str]) -> None:
        self._storage.require_mounted()
        Library(self._storage).require_deletable()
        for external_id in external_ids:
            self._path(external_id).touch()
        flush(self._storage.removals)

    def withdraw(self, external_ids: Iterable[str]) -> None:
        # Looking first, since a read-only disk refuses even to delete what isn't there.
        for external_id in filter(self.has, external_ids):
            self._path(external_id).unlink(missing_ok=True)

    def note_done(self, external_ids: Iterable[str]) -> None:
        """So that a player which still asks for one doesn't bring it back."""
        for external_id in external_ids:
            (self._storage.done_removals / file_stem(external_id)).touch()

    def undo(self, external_id: str) -> None:
        """Someone has fetched the song again."""
        self.withdraw([external_id])
        if self.was_asked(external_id):
            (self._storage.done_removals / file_stem(external_id)).unlink(missing_ok=True)

    def was_asked(self, external_id: str) -> bool:
        return self.has(external_id) or exists_fresh(self._storage.done_removals / file_stem(external_id))

    def has(self, external_id: str) -> bool:
        return exists_fresh(self._path(external_id))

    def pending(self) -> list[str]:
        return sorted(filter(None, (id_of_stem(path.name) for path in self._storage.removals.glob("*"))))

    def _path(self, external_id: str) -> Path:
        return self._storage.removals / file_stem(external_id)


@dataclass(frozen=True)
class Damage:
    external_id: str
    problem: str
    in_the_way: Path | None = None
    """What to delete first, since a fetch would take it for the song or couldn't replace it."""

    @property
    def repair(self) -> str:
        if not is_youtube_id(self.external_id):
            return f"roadie library remove {self.external_id}"
        clear = f"rm -r {shlex.quote(str(self.in_the_way))} && " if self.in_the_way else ""
        return f"{clear}roadie add {shlex.quote(Link('video', self.external_id).url)}"


def find_damage(library: Library, external_id: str) -> Damage | None:
    media = library.media_path(external_id)
    description = media.with_suffix(".json")
    for path in (media, description):
        if path.is_dir():
            return Damage(external_id, f"{path.name} is a folder", path)
    try:
        track = library.read(external_id)
        size = media.stat().st_size if track else 0
    except (UnreadableTrack, OSError) as error:
        return Damage(external_id, str(error))
    if track is None:
        return Damage(external_id, f"{media.name} is missing") if description.exists() else None
    if size != track.size_bytes:
        return Damage(external_id, f"{media.name} has {size:,} bytes instead of {track.size_bytes:,}")
    if not track.title.strip():
        return Damage(external_id, f"{description.name} has no title", description)
    if problem := _probe(media, track.duration_seconds or 0):
        # Without its description the song counts as damaged, and the video stays until a new one is in.
        return Damage(external_id, problem, description)
    return None


def _probe(media: Path, seconds: float) -> str | None:
    command = ["ffprobe", "-v", "error", "-of", "json", "-f", "mp4", *PROBE_ARGUMENTS, str(media)]
    probe = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if probe.returncode:
        return f"{media.name} is not a readable MP4"
    problem = find_problem(json.loads(probe.stdout).get("streams", []), Lengths(seconds))
    return problem or (f"{media.name} has damaged data in its streams" if probe.stderr else None)
