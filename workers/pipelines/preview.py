"""The preview pipeline."""

from contextlib import suppress
from pathlib import Path

from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.model.jobs import Outcome, Phase
from workers.attempt.attempt import Attempt
from workers.media.clips import cut_clip, window_for
from workers.sources.registry import source_of


def preview(attempt: Attempt) -> Outcome:
    previews, external_id = attempt.services.previews, attempt.lease.subject
    attempt.services.storage.require_mounted()
    is_stored = previews.has(external_id)
    attempt.count_cache("preview", hit=is_stored)
    previews.last_used.note(external_id)
    if not is_stored:
        with attempt.scratch_folder() as folder:
            attempt.enter(Phase.STARTING)
            clip = _cut_from_library(attempt, folder) or source_of(external_id).make_clip(attempt, external_id, folder)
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
