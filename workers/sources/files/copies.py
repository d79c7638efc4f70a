"""A video that the owner has a file of needs no download."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import structlog
from redis import RedisError

from roadie.model.failures import Cause, Failure
from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt
from workers.attempt.detours import Elsewhere
from workers.sources.source import Result, Source

log = structlog.get_logger()

T = TypeVar("T")


class CopyFirst:
    def __init__(self, files: Source, origin: Source) -> None:
        self._files = files
        self._origin = origin

    def search(self, attempt: Attempt, term: str, count: int) -> list[Result]:
        return self._origin.search(attempt, term, count)

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
        if made := _from_copy(self._files.make_song, attempt, external_id, folder):
            return replace(made[0], external_id=external_id), made[1]
        return self._origin.make_song(attempt, external_id, folder)

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path:
        clip = _from_copy(self._files.make_clip, attempt, external_id, folder)
        return clip or self._origin.make_clip(attempt, external_id, folder)


def _from_copy(make: Callable[[Attempt, str, Path], T], attempt: Attempt, video_id: str, folder: Path) -> T | None:
    with suppress(RedisError):
        if not (file_id := attempt.services.collection.carrying(video_id)):
            return None
        try:
            return make(attempt, file_id, folder)
        except Elsewhere as detour:
            # A worker that has the folders never declines, so that one of them can still download it.
            if not attempt.settings.collection and attempt.services.workers.have_collection(attempt.lease.kind):
                raise
            failure = detour.failure
        except Failure as error:
            if not (error.cause.is_the_songs or error.cause is Cause.FILE_MISSING):
                raise
            failure = error
        log.warning("the video's file can't be used; downloading it instead", reason=str(failure))
    return None
