"""The owner's word on which sound of a file has no singer. It is on shared storage, so it outlives Redis."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from roadie.base.files import read_fresh, write_atomically
from roadie.library.caches import Previews
from roadie.library.index import Index
from roadie.library.songs import Library, UnreadableTrack
from roadie.library.storage import Storage
from roadie.model.keys import MOST_SEMITONES, key_id
from roadie.model.own_files import Sound
from roadie.model.tracks import file_stem


class Sounds:
    def __init__(self, storage: Storage, previews: Previews, index: Index) -> None:
        self._storage = storage
        self._previews = previews
        self._index = index

    def of(self, file_id: str) -> Sound:
        with suppress(FileNotFoundError, ValueError):
            return Sound(read_fresh(self._path(file_id)).decode().strip())
        return Sound.AUTOMATIC

    def correct(self, file_id: str, youtube_id: str | None, sound: Sound) -> list[str]:
        """Returns the library's songs that were made of the file, in any key, which now need a fetch."""
        self._storage.require_mounted()
        write_atomically(self._path(file_id), sound.encode())
        library, outdated = Library(self._storage), []
        keys = range(-MOST_SEMITONES, MOST_SEMITONES + 1)
        song_ids = [key_id(it, semitones) for it in (file_id, youtube_id) if it for semitones in keys]
        for song_id in song_ids:
            with suppress(UnreadableTrack):
                # With the wrong size it counts as lost, yet its video plays until the new one is in.
                outdated.append(replace(library.description(song_id), size_bytes=0))
                library.describe(outdated[-1])
        self._previews.delete(song_ids)
        self._index.put(outdated)
        return [track.external_id for track in outdated]

    def _path(self, file_id: str) -> Path:
        return self._storage.sounds / f"{file_stem(file_id)}.txt"
