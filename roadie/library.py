"""The songs on shared storage: an MP4 and a JSON description each. These files are the library's truth."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from roadie.files import move_into_place, open_fresh, read_fresh, write_atomically
from roadie.storage import Storage
from roadie.tracks import Track, file_stem, id_of_stem

_TRACK = TypeAdapter(Track)


class UnreadableTrack(Exception):
    """The song is there, but its description is missing or damaged."""


class Library:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def media_path(self, external_id: str) -> Path:
        return self._storage.library / f"{file_stem(external_id)}.mp4"

    def ids(self) -> list[str]:
        """Raises Failure if the mount is missing, which must never read as an empty library."""
        self._storage.require_mounted()
        found = (id_of_stem(path.stem) for path in self._storage.library.iterdir() if path.suffix == ".mp4")
        return sorted(filter(None, found))

    def read(self, external_id: str) -> Track | None:
        """None if there is no such song."""
        media = self.media_path(external_id)
        try:
            os.close(open_fresh(media))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise UnreadableTrack(f"{media.name} can't be opened: {error.strerror}") from None
        description = media.with_suffix(".json")
        try:
            track = _TRACK.validate_json(read_fresh(description))
        except OSError as error:
            raise UnreadableTrack(f"{description.name} can't be read: {error.strerror}") from None
        except ValueError:
            raise UnreadableTrack(f"{description.name} is damaged") from None
        if track.external_id != external_id:
            raise UnreadableTrack(f"{description.name} describes another song")
        return track

    def find(self, external_id: str) -> Track | None:
        """The song, if it is whole. Fetching one that isn't repairs it."""
        try:
            track = self.read(external_id)
        except UnreadableTrack:
            return None
        return track if track and self.media_path(external_id).stat().st_size == track.size_bytes else None

    def with_stored_name(self, track: Track) -> Track:
        """So that fetching a damaged song again keeps the owner's corrections."""
        with suppress(UnreadableTrack):
            if stored := self.read(track.external_id):
                return replace(track, title=stored.title, artist=stored.artist)
        return track

    def publish(self, track: Track, media: Path) -> Track:
        """Move a verified file in. The MP4 comes last, so a song never exists without its description."""
        track = replace(track, size_bytes=media.stat().st_size, added_at=time.time())
        self.describe(track, drafts=media.parent)
        move_into_place(media, self.media_path(track.external_id))
        return track

    def describe(self, track: Track, drafts: Path | None = None) -> None:
        text = json.dumps(asdict(track), indent=2)
        write_atomically(self.media_path(track.external_id).with_suffix(".json"), text.encode(), drafts)

    def delete(self, external_id: str) -> None:
        media = self.media_path(external_id)
        media.unlink(missing_ok=True)
        media.with_suffix(".json").unlink(missing_ok=True)
