"""The owner's files as a source. This runs in the slot, and has the runner do whatever touches a file."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog
from redis import RedisError

from roadie.base.connection import redis_time
from roadie.base.files import MEGABYTE
from roadie.library.collection import LAST_SCAN, SCAN, SCAN_AND_FORGET, ScanReport
from roadie.library.recipes import recipe_of
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import MAX_RESULTS, Job, Outcome
from roadie.model.links import youtube_link
from roadie.model.name_search import Fit
from roadie.model.own_files import FILE_PREFIX, File, Sound, file_and_sound
from roadie.model.purposes import Pool
from roadie.model.tracks import WORDS_FROM_INSIDE, Recipe, Track, is_external_id
from roadie.settings.groups import WorkerSettings
from workers.attempt.attempt import Attempt
from workers.media.sound import PLAIN_BYTES_PER_SECOND
from workers.names.comparing import find_songs
from workers.sources.files.conversion import Limits, make_clip, make_song, open_file
from workers.sources.files.disks import PATIENCE_SECONDS, WATCH
from workers.sources.files.folders import read_through
from workers.sources.files.scan import Request, scan_folders
from workers.sources.files.streams import Streams
from workers.sources.source import Result, Source

log = structlog.get_logger()

T = TypeVar("T")

# Of the songs that match but whose disk is away.
_MOST_PASSED_OVER = 300
_SONGS_THAT_SWELL_A_RUNNER = 5000
# Enough for a small board to measure a long song, or to move its index.
_LONGEST_STAGE_SECONDS = 120
_OUT_OF_REACH = (Cause.FILE_MISSING, Cause.FILE_SILENT)
_ABOUT_THE_FILE = {
    Cause.DAMAGED: "This song's file is damaged, incomplete, or in a format that the provider can't read.",
    Cause.TOO_LONG: "This song's file is too long.",
    Cause.TOO_LARGE: "This song's file is too large.",
}


class Files:
    """A file that carries a video's id is the same song as that video, so either stands in for the other."""

    def __init__(self, videos: Source) -> None:
        self._videos = videos

    def has(self, attempt: Attempt, external_id: str) -> bool:
        with suppress(RedisError):
            return external_id.startswith(FILE_PREFIX) or bool(attempt.services.collection.behind([external_id]))
        return False

    def search(self, attempt: Attempt, term: str, count: int, word: str | None = None) -> list[Result]:
        if word or youtube_link(term):
            return []
        if attempt.purpose is purposes.LINE:  # A line is settled for good, so it waits for the whole index.
            attempt.despite_outages(partial(_last_scan, attempt))
            return attempt.despite_outages(partial(_search, attempt, term))
        with suppress(RedisError):  # The other sources can still answer.
            return _search(attempt, term)
        return []

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
        own = _OwnFile(attempt, external_id, folder)

        def from_file() -> tuple[Track, Path]:
            with own.opened(to_the_end=True) as (streams, recipe):
                size = min(own.file.size, attempt.settings.max_song_mb * MEGABYTE)
                attempt.make_room(size + (own.file.seconds or 0) * PLAIN_BYTES_PER_SECOND)
                attempt.wait_for_processor()
                song, seconds = attempt.runner.call(make_song, streams, limits_of(attempt.settings), folder)
            return replace(own.file.as_track(external_id), duration_seconds=round(seconds), recipe=recipe), song

        track, song = own.or_its_video(from_file, self._videos.make_song)
        if track.external_id != external_id:
            named = own.file.as_track(external_id)
            track = replace(named, duration_seconds=track.duration_seconds, recipe=track.recipe)
        return track, song

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path:
        own = _OwnFile(attempt, external_id, folder)

        def from_file() -> Path:
            with own.opened() as (streams, _):
                attempt.wait_for_processor()
                return attempt.runner.call(make_clip, streams, limits_of(attempt.settings), folder)

        return own.or_its_video(from_file, self._videos.make_clip)


class _OwnFile:
    def __init__(self, attempt: Attempt, external_id: str, folder: Path) -> None:
        self._attempt = attempt
        self._external_id = external_id
        self._folder = folder
        self._id, self.file = attempt.despite_outages(partial(_look_up, attempt, external_id))
        self._sound = file_and_sound(external_id)[1] or attempt.services.recipes.sound_of(self._id)

    def or_its_video(self, from_file: Callable[[], T], from_video: Callable[[Attempt, str, Path], T] | None) -> T:
        attempt, services, video_id = self._attempt, self._attempt.services, self.file.youtube_id
        try:
            return from_file()
        except Failure as error:
            failure = error
        attempt.sleep(0)
        is_the_files = failure.cause.is_the_songs or failure.cause in (*_OUT_OF_REACH, Cause.FFMPEG)
        # A download would not have the chosen sound, and is no better than a song that is in the library.
        if not is_the_files or self._sound is not Sound.AUTOMATIC or services.library.find(self._external_id):
            video_id = None
        # With a video to fall back on, a worker that has the folders never declines, so that one of them downloads it.
        if failure.cause is Cause.FILE_MISSING and not (video_id and attempt.settings.collection):
            attempt.leave_to_others()
        if not video_id or not from_video:
            raise failure
        log.warning("the video's file can't be used; downloading it instead", reason=str(failure))
        try:
            return from_video(attempt, video_id, self._folder)
        except Failure as error:
            # The song is not unplayable just because its video is gone.
            raise failure if failure.cause in _OUT_OF_REACH and error.cause.is_the_songs else error from None

    @contextmanager
    def opened(self, *, to_the_end: bool = False, sound: Sound | None = None) -> Iterator[tuple[Streams, Recipe]]:
        attempt, file, sound = self._attempt, self.file, sound or self._sound
        paths, stamp = self._read(to_the_end=to_the_end)
        if stamp != file.stamp:  # Or the new song would look outdated until the next scan.
            file = file._replace(stamp=stamp)
            attempt.despite_outages(lambda: attempt.services.collection.put({self._id: file}))
        try:
            with attempt.runner.patience(lambda: PATIENCE_SECONDS if WATCH.hangs(file) else _LONGEST_STAGE_SECONDS):
                streams = attempt.runner.call(open_file, paths, file, sound, limits_of(attempt.settings), self._folder)
                recipe = recipe_of(self._id, file, sound)
                yield streams, recipe.then(WORDS_FROM_INSIDE) if streams.words and not file.beside else recipe
        except Failure as failure:
            attempt.sleep(0)
            self._read(to_the_end=True)
            cause = failure.cause
            # ffmpeg says this of some files that end too soon.
            if os.strerror(errno.EIO) in failure.detail:
                attempt.services.storage.require_writable()
                cause = Cause.DAMAGED
            message = _ABOUT_THE_FILE.get(cause, failure.message)
            raise Failure(cause, message, f"{file.path!a}: {failure.detail}") from None

    def _read(self, *, to_the_end: bool) -> tuple[list[Path], int]:
        """While its disk is known to hang it fails at once, and so holds no slot."""
        runner, folders = self._attempt.runner, self._attempt.settings.collection
        try:
            if not WATCH.hangs(self.file):
                with runner.patience(lambda: PATIENCE_SECONDS):
                    return runner.call(read_through, folders, self.file, to_the_end=to_the_end)
        except Failure as failure:
            if failure.cause is not Cause.TIMEOUT:
                raise
            WATCH.note_hang(self.file)
        raise Failure(Cause.FILE_SILENT, detail=ascii(self.file.path))


def sounds(attempt: Attempt) -> Outcome:
    """The pipeline that tells the console which sounds a file has."""

    def from_file() -> dict[str, str]:
        with own.opened(sound=Sound.AUTOMATIC) as (streams, _):
            return streams.choices

    with attempt.scratch_folder() as folder:
        own = _OwnFile(attempt, attempt.lease.subject, folder)
        return Outcome("done", sounds=own.or_its_video(from_file, None))


def scan(attempt: Attempt) -> Outcome:
    """The pipeline that reads the folders. Its trouble goes in its report, so that work which waits for it goes on."""
    services = attempt.services
    try:
        _scan(attempt)
    except Failure as failure:
        attempt.sleep(0)
        if failure.cause is Cause.FILE_MISSING:
            attempt.leave_to_others()
        log.warning("the collection can't be read", reason=str(failure))
        songs, now = attempt.despite_outages(lambda: (services.collection.count(), redis_time(services.redis)))
        report = ScanReport(started_at=now, songs=songs, troubles=[str(failure)])
        attempt.despite_outages(lambda: LAST_SCAN.write(services.redis, report))
    return Outcome("done")


def _scan(attempt: Attempt) -> None:
    services, folders = attempt.services, attempt.settings.collection
    if not folders:
        raise Failure(Cause.FILE_MISSING, "No fetch worker sees the collection's songs. Are its folders mounted?")
    attempt.wait_for_processor()
    request = Request(
        folders=folders,
        notes=services.storage.collection_notes,
        names=services.recipes.names(),
        orders=services.recipes.folder_orders(),
        max_bytes=attempt.settings.max_song_mb * MEGABYTE,
        forgets=attempt.lease.subject == SCAN_AND_FORGET,
    )
    with attempt.runner.patience(lambda: _LONGEST_STAGE_SECONDS):
        report = attempt.runner.call(scan_folders, services.machine.redis_address, request)
    attempt.despite_outages(lambda: WATCH.look(services.collection, folders, publish=True))
    if isinstance(report, Failure):
        raise report
    for track in report.turned:
        services.catalogue.owe([it.external_id for it in services.recipes.pass_on_name(track, [track.external_id])])
    if report.added or report.removed or report.troubles:
        counts = {"songs": report.songs, "added": report.added, "removed": report.removed}
        log.info("collection read", **counts, skipped=len(report.skipped), trouble=" ".join(report.troubles))
    if report.songs > _SONGS_THAT_SWELL_A_RUNNER:
        attempt.runner.close()  # Python would keep the memory.


def _search(attempt: Attempt, term: str) -> list[Result]:
    services, collection = attempt.services, attempt.services.collection
    if not (names := collection.names()) or _is_switched_off(attempt):
        return []
    if is_external_id(term) and (named := collection.get([term])):
        return [replace(Result.at_home(named[term].as_track(term), Fit.TITLE), is_linked=True)]
    away = services.disks_away()
    fits = find_songs(names, term, _MOST_PASSED_OVER if away else MAX_RESULTS, loosely=attempt.purpose is purposes.LINE)
    files = collection.get(list(fits))
    if away:
        converted = services.index.present(list(files))
        files = {key: it for key, it in files.items() if key in converted or not any(disk.holds(it) for disk in away)}
    return [Result.at_home(file.as_track(key), fits[key], file.youtube_id) for key, file in files.items()]


def limits_of(settings: WorkerSettings) -> Limits:
    return Limits(
        max_seconds=settings.max_song_seconds,
        max_bytes=settings.max_song_mb * MEGABYTE,
        max_height=settings.max_height,
        target_lufs=settings.target_lufs,
    )


def _is_switched_off(attempt: Attempt) -> bool:
    """The index outlives the setting."""
    workers = attempt.services.workers.processes(Pool.FETCH)
    return bool(workers) and not any(it.has_collection for it in workers)


def _look_up(attempt: Attempt, external_id: str) -> tuple[str, File]:
    collection = attempt.services.collection
    if not (found := collection.behind([external_id])):
        report = _last_scan(attempt)
        # It may have ended just now.
        if not (found := collection.behind([external_id])):
            if report and report.songs and not report.troubles:
                raise Failure(Cause.REMOVED, "This song's file is no longer in the provider's collection.")
            raise Failure(Cause.FILE_MISSING, detail="the collection has not been read")
    return found[external_id]


def _last_scan(attempt: Attempt) -> ScanReport | None:
    """Before the first, or when Redis has lost it, the work waits for one, which takes its place in the order."""
    services = attempt.services
    if (report := services.collection.report()) or _is_switched_off(attempt):
        return report
    if attempt.settings.collection or services.workers.with_collection():
        attempt.wait_for(Job(purposes.SCAN, SCAN))
    return None
