"""A file that carries a video's id is the same song as that video, so either stands in for the other."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import structlog
from redis import RedisError

from roadie.model.failures import Cause, Failure
from roadie.model.tracks import Track, is_youtube_id
from workers.attempt.attempt import Attempt
from workers.attempt.detours import Elsewhere
from workers.sources.source import Result, Source

log = structlog.get_logger()

T = TypeVar("T")
Make = Callable[[Attempt, str, Path], T]


class CopyFirst:
    def __init__(self, own: Source, files: Source, videos: Source) -> None:
        self._own = own
        self._files = files
        self._videos = videos

    def search(self, attempt: Attempt, term: str, count: int) -> list[Result]:
        return self._own.search(attempt, term, count)

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
        track, song = _make(self._files.make_song, self._videos.make_song, attempt, external_id, folder)
        for file in attempt.despite_outages(lambda: attempt.services.collection.get([external_id])).values():
            track = replace(file.as_track(external_id), duration_seconds=track.duration_seconds)
        return replace(track, external_id=external_id), song

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path:
        return _make(self._files.make_clip, self._videos.make_clip, attempt, external_id, folder)


def _make(of_file: Make[T], of_video: Make[T], attempt: Attempt, external_id: str, folder: Path) -> T:
    file_id, video_id = _pair(attempt, external_id)
    if not file_id or not video_id:
        return (of_file if file_id else of_video)(attempt, external_id, folder)
    try:
        return of_file(attempt, file_id, folder)
    except Elsewhere as detour:
        # A worker that has the folders never declines, so that one of them can still download it.
        if not attempt.settings.collection and attempt.services.workers.with_collection(attempt.lease.kind):
            raise
        failure = detour.failure
    except Failure as error:
        if not (error.cause.is_the_songs or error.cause in (Cause.FILE_MISSING, Cause.FFMPEG)):
            raise
        failure = error
    log.warning("the video's file can't be used; downloading it instead", reason=str(failure))
    return of_video(attempt, video_id, folder)


def _pair(attempt: Attempt, external_id: str) -> tuple[str | None, str | None]:
    """The file's id and the video's."""
    collection = attempt.services.collection
    if is_youtube_id(external_id):
        with suppress(RedisError):
            return collection.carrying(external_id), external_id
        return None, external_id
    file = attempt.despite_outages(lambda: collection.get([external_id])).get(external_id)
    return external_id, file.youtube_id if file else None
