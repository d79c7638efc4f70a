"""Makes a preview: half a minute of a song, from the nearest place that has it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from roadie.base.files import MEGABYTE
from roadie.model.jobs import Outcome
from roadie.model.recipes import last_step
from roadie.model.tracks import Recipe, Track
from workers.attempt.attempt import Attempt
from workers.media.clips import CLIP_SECONDS, cut_clip, window_for
from workers.pipelines.fetch import is_outdated
from workers.sources.registry import apply_step, source_for

_CLIP_BYTES = 5 * MEGABYTE
_UNKNOWN = Recipe("", steps=("unknown",))


def preview(attempt: Attempt) -> Outcome:
    attempt.count_cache("preview", hit=_is_stored(attempt, attempt.lease.subject))
    stored_clip(attempt, attempt.lease.subject)
    return Outcome("done")


def stored_clip(attempt: Attempt, external_id: str) -> Path:
    """The clip before a step is stored too, since the step may be taken on another machine."""
    services = attempt.services
    services.previews.last_used.note(external_id)
    if not _is_stored(attempt, external_id):
        # Read first, so that a change while the clip is made leaves it outdated.
        recipe = attempt.despite_outages(lambda: services.recipes.todays([external_id])).get(external_id)
        make = _way_to_clip(attempt, external_id)
        with attempt.scratch_folder() as folder:
            attempt.make_room(_CLIP_BYTES, in_library=False)
            clip = make(folder)
            attempt.confirm_lease()
            ceiling = attempt.settings.preview_max_mb * MEGABYTE
            services.previews.put(Track(external_id, "", recipe=recipe), clip, ceiling)
    return services.previews.path(external_id)


def _is_stored(attempt: Attempt, external_id: str) -> bool:
    """One with no recipe will do for a video, but not for a file, whose sound the owner may have chosen since."""
    previews = attempt.services.previews
    track = previews.description(external_id) or Track(external_id, "")
    return previews.has(external_id) and not is_outdated(attempt, replace(track, recipe=track.recipe or _UNKNOWN))


def _way_to_clip(attempt: Attempt, external_id: str) -> Callable[[Path], Path]:
    library = attempt.services.library
    if (track := library.find(external_id)) and track.duration_seconds and not is_outdated(attempt, track):
        window = window_for(track.duration_seconds)
        return lambda folder: attempt.runner.call(cut_clip, library.media_path(external_id), window, folder)
    if not (last := last_step(external_id)):
        return partial(source_for(attempt, external_id).make_clip, attempt, external_id)
    before_id, step = last
    before = Track(before_id, "", duration_seconds=CLIP_SECONDS)
    return partial(apply_step, attempt, step, before, stored_clip(attempt, before_id))
