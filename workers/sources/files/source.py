"""The owner's files as a source. This runs in the slot, and has the runner do whatever touches a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import structlog
from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.base.text import song_name
from roadie.library.collection import SCAN, ScanReport
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Kind
from roadie.model.links import youtube_link
from roadie.model.name_search import NameSearch, folded
from roadie.model.own_files import File
from roadie.model.tracks import Track, is_external_id, is_youtube_id
from roadie.settings.groups import WorkerSettings
from workers.attempt.attempt import Attempt, Elsewhere, Needs, Postponed
from workers.names import Candidate
from workers.names.requests import readings
from workers.sources.files.conversion import Limits, make_clip, make_song, open_file
from workers.sources.files.folders import require_readable
from workers.sources.files.streams import Streams
from workers.sources.source import Result, Source

log = structlog.get_logger()

T = TypeVar("T")

_MOST_WORDINGS = 3
# Of the files that match but whose disk is away.
_MOST_PASSED_OVER = 1000
_ABOUT_THE_FILE = {
    Cause.DAMAGED: "This song's file is damaged, or in a format that the provider can't read.",
    Cause.TOO_LONG: "This song's file is too long.",
    Cause.TOO_LARGE: "This song's file is too large.",
}
Make = Callable[[Attempt, str, Path], T]


class Files:
    def search(self, attempt: Attempt, term: str, count: int) -> list[Result]:
        if youtube_link(term):
            return []
        if attempt.lease.is_preload:  # A line is settled for good, so it waits for the whole index.
            attempt.despite_outages(partial(_last_scan, attempt))
            return attempt.despite_outages(partial(_search, attempt, term, count))
        with suppress(RedisError):  # The other sources can still answer.
            return _search(attempt, term, count)
        return []

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
        with _opened(attempt, external_id, folder) as (file, streams):
            attempt.make_room(min(file.size, attempt.settings.max_song_mb * MEGABYTE))
            song, seconds = attempt.runner.call(make_song, streams, limits_of(attempt.settings), folder)
        return replace(file.as_track(external_id), duration_seconds=round(seconds)), song

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path:
        with _opened(attempt, external_id, folder) as (_, streams):
            return attempt.runner.call(make_clip, streams, limits_of(attempt.settings), folder)


def _search(attempt: Attempt, term: str, count: int) -> list[Result]:
    collection = attempt.services.collection
    if not (names := collection.names()) or _is_switched_off(attempt):
        return []
    if is_external_id(term) and (named := collection.get([term])):
        return [replace(_result(term, named[term]), is_linked=True)]
    if not (away := attempt.services.disks_away()):
        files = collection.get(matching(names, term, count, for_a_list=attempt.lease.is_preload))
        return [_result(file_id, file) for file_id, file in files.items()]
    files = collection.get(matching(names, term, _MOST_PASSED_OVER, for_a_list=attempt.lease.is_preload))
    converted = attempt.services.index.present(list(files))
    playable = (it for it in files.items() if it[0] in converted or not any(disk.holds(it[1]) for disk in away))
    return [_result(*it) for it in islice(playable, count)]


def matching(names: NameSearch, term: str, count: int, *, for_a_list: bool) -> list[str]:
    """A file's name lacks words such as "karaoke" and "Remastered 2011", so the term is also tried without them."""
    if not folded(term):
        return []
    find = partial(names.find, most=count, within_words=False, shortest_first=True)
    if (found := find(term)) and not for_a_list:
        return found
    ways = sorted(readings(term), key=lambda it: (it.dropped, it.title, it.artist))
    shorter = dict.fromkeys(" ".join(sorted(it.artist + it.title)) for it in ways if it.dropped and it.title)
    wordings = list(shorter)[:_MOST_WORDINGS]
    if for_a_list:
        # Its line may credit more artists than the file does. Only what is then judged sure is taken.
        wordings += dict.fromkeys(" ".join(it.title) for it in ways if it.is_divided and it.artist and it.title)
    for wording in wordings:
        if for_a_list or not found:
            found += find(wording)
    return list(dict.fromkeys(found))


def limits_of(settings: WorkerSettings) -> Limits:
    return Limits(
        max_seconds=settings.max_song_seconds,
        max_bytes=settings.max_song_mb * MEGABYTE,
        max_height=settings.max_height,
        target_lufs=settings.target_lufs,
    )


def _is_switched_off(attempt: Attempt) -> bool:
    """The index outlives the setting."""
    workers = [it for it in attempt.services.workers.slots().values() if it.kind is Kind.FETCH]
    return bool(workers) and not any(it.has_collection for it in workers)


def _look_up(attempt: Attempt, file_id: str) -> File:
    collection = attempt.services.collection
    if not (found := collection.get([file_id])):
        report = _last_scan(attempt)
        # It may have ended just now.
        if not (found := collection.get([file_id])):
            if report and report.songs and not report.troubles:
                raise Failure(Cause.REMOVED, "This song's file is no longer in the provider's collection.")
            raise Failure(Cause.FILE_MISSING, detail="the collection has not been read")
    return found[file_id]


def _last_scan(attempt: Attempt) -> ScanReport | None:
    """Before the first, or when Redis has lost it, the work waits for one, which takes its place in the order."""
    services = attempt.services
    if (report := services.collection.report()) or _is_switched_off(attempt):
        return report
    if attempt.settings.collection or services.workers.with_collection():
        raise Needs(SCAN)
    return None


def _result(file_id: str, file: File) -> Result:
    candidate = Candidate(song_name(file.artist, file.title), seconds=file.seconds, is_karaoke=True)
    return Result(file.as_track(file_id), candidate, copy_of=file.youtube_id)


@contextmanager
def _opened(attempt: Attempt, file_id: str, folder: Path) -> Iterator[tuple[File, Streams]]:
    """Once it is this work's turn at the processor."""
    services, settings = attempt.services, attempt.settings
    file = attempt.despite_outages(partial(_look_up, attempt, file_id))
    sound = services.sounds.of(file_id)
    try:
        streams = attempt.runner.call(open_file, settings.collection, file, sound, limits_of(settings), folder)
        attempt.wait_for_processor()
        yield file, streams
    except Failure as failure:
        try:
            if failure.cause is not Cause.CRASHED:
                attempt.runner.call(require_readable, settings.collection, file)
        except Failure as unreadable:
            failure = unreadable
        if failure.cause is Cause.FILE_MISSING:
            raise Elsewhere(failure) from None
        message = _ABOUT_THE_FILE.get(failure.cause, failure.message)
        raise Failure(failure.cause, message, f"{file.path!a}: {failure.detail}") from None
    if services.sounds.of(file_id) != sound:
        raise Postponed(0)  # The owner corrected it meanwhile.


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
