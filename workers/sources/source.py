"""What a place that songs come from must do."""

from pathlib import Path
from typing import Protocol

from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt


class Source(Protocol):
    """Each method raises Failure. Files are made in `folder`, and come back levelled and verified."""

    def search(self, attempt: Attempt, term: str) -> list[Track]: ...

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]: ...

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path: ...
