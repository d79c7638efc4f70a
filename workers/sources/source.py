"""What a place that songs come from must do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from roadie.model.name_search import Fit
from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt
from workers.names import Candidate, Name


@dataclass(frozen=True)
class Result:
    track: Track
    candidate: Candidate
    is_linked: bool = False
    """The term is its link, or its playlist's, so there are no words to compare."""
    copy_of: str | None = None
    """The id of a later source's result that is the same video."""
    fit: Fit | None = None
    """For a song that was found by its name at home: in the library, or among the owner's files."""

    @property
    def id(self) -> str:
        return self.track.external_id

    @classmethod
    def at_home(cls, track: Track, fit: Fit, copy_of: str | None = None) -> "Result":
        name = Name(track.title, track.artist)
        candidate = Candidate(track.name, seconds=track.duration_seconds, is_karaoke=True, name=name)
        return cls(track, candidate, copy_of=copy_of, fit=fit)


class Source(Protocol):
    """Each method raises Failure. Files are made in `folder`, and come back levelled and verified."""

    def has(self, attempt: Attempt, external_id: str) -> bool:
        """Whether it is the one to make this song."""

    def search(self, attempt: Attempt, term: str, count: int, word: str | None = None) -> list[Result]:
        """Fewer than `count` only if there are no more. The owner's files are not held to it.

        `word` says which kind of video is wanted, in place of the owner's word for karaoke.
        """

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]: ...

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path: ...
