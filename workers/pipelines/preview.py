"""The preview pipeline."""

from contextlib import suppress
from pathlib import Path

from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome, Phase
from workers.attempt.attempt import Attempt
from workers.sources.youtube.clip import Window, cut_clip, make_clip
from workers.sources.youtube.lookups import find_video
from workers.sources.youtube.streams import choose

CLIP_SECONDS = 30
CLIP_HEIGHT = 360
_LONGEST_INTRO_SECONDS = 60


def window_for(song_seconds: float) -> Window:
    """A quarter of the way in, the singing has nearly always begun."""
    seconds = min(CLIP_SECONDS, song_seconds)
    return Window(min(song_seconds / 4, _LONGEST_INTRO_SECONDS, song_seconds - seconds), seconds)


def preview(attempt: Attempt) -> Outcome:
    previews, external_id = attempt.services.previews, attempt.lease.subject
    attempt.services.storage.require_mounted()
    is_stored = previews.has(external_id)
    attempt.count_cache("preview", hit=is_stored)
    previews.plays.note(external_id)
    if not is_stored:
        with attempt.scratch_folder() as folder:
            attempt.enter(Phase.STARTING)
            clip = _cut_from_library(attempt, folder) or _download(attempt, folder)
            attempt.confirm_lease()
            previews.publish(external_id, clip)
        with suppress(RedisError):  # The next preview evicts what this one couldn't.
            previews.evict(attempt.settings.preview_max_mb * MEGABYTE, keep=external_id)
    return Outcome("done")


def _cut_from_library(attempt: Attempt, folder: Path) -> Path | None:
    library = attempt.services.library
    track = library.find(attempt.lease.subject)
    if track is None or not track.duration_seconds:
        return None
    window = window_for(track.duration_seconds)
    return attempt.runner.call(cut_clip, library.media_path(track.external_id), window, folder)


def _download(attempt: Attempt, folder: Path) -> Path:
    settings = attempt.settings
    # The preview that set off the pause is refused for what happened to it, not for the pause.
    if attempt.lease.is_paused and not attempt.lease.restarts:
        raise Failure(Cause.PAUSED)
    video = find_video(attempt, attempt.lease.subject)
    window = window_for(video.require_song(settings.max_song_seconds))
    choice = choose(video.streams, min(CLIP_HEIGHT, settings.max_height))
    attempt.wait_until_available(choice.available_at)
    attempt.enter(Phase.DOWNLOADING)
    return attempt.runner.call(make_clip, choice, window, folder, settings.max_song_mb * MEGABYTE, settings.target_lufs)
