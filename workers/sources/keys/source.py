"""Another key is a song of its own, made from the library's copy of the original."""

from collections.abc import Callable
from pathlib import Path

from roadie.model.keys import in_key, original_of
from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt, Needs
from workers.media.pitch import shift
from workers.sources.source import Result


class Keys:
    def __init__(self, original_clip: Callable[[Attempt, str, Path], Path]) -> None:
        self._original_clip = original_clip

    def search(self, attempt: Attempt, term: str, count: int) -> list[Result]:
        """None of its own: a search puts the other sources' results in the key."""
        return []

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
        library, (original_id, semitones) = attempt.services.library, original_of(external_id)
        if not (original := library.find(original_id)):
            raise Needs(original_id)
        attempt.make_room(original.size_bytes)
        attempt.wait_for_processor()
        song = attempt.runner.call(shift, library.media_path(original_id), semitones, folder)
        return in_key(original, semitones), song

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path:
        original_id, semitones = original_of(external_id)
        clip = self._original_clip(attempt, original_id, folder)
        attempt.wait_for_processor()
        return attempt.runner.call(shift, clip, semitones, folder)
