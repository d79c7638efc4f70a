"""What a place that songs come from must do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt
from workers.names import Candidate


@dataclass(frozen=True)
class Result:
    track: Track
    candidate: Candidate
    is_linked: bool = False
    """The term is its link, or its playlist's, so there are no words to compare."""
    copy_of: str | None = None
    """The id of a later source's result that is the same video."""


class Source(Protocol):
    """Each method raises Failure. Files are made in `folder`, and come back levelled and verified."""

    def has(self, attempt: Attempt, external_id: str) -> bool:
        """Whether it is the one to make this song."""

    def search(self, attempt: Attempt, term: str, count: int) -> list[Result]:
        """Fewer than `count` only if there are no more."""

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]: ...

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path: ...
