"""The preview pipeline."""

from contextlib import suppress

from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.model.jobs import Outcome, Phase
from workers.attempt.attempt import Attempt
from workers.sources.registry import clip_of

_CLIP_BYTES = 5 * MEGABYTE


def preview(attempt: Attempt) -> Outcome:
    previews, external_id = attempt.services.previews, attempt.lease.subject
    attempt.services.storage.require_mounted()
    is_stored = previews.has(external_id)
    attempt.count_cache("preview", hit=is_stored)
    previews.last_used.note(external_id)
    if not is_stored:
        with attempt.scratch_folder() as folder:
            attempt.make_room(_CLIP_BYTES, in_library=False)
            attempt.enter(Phase.STARTING)
            clip = clip_of(attempt, external_id, folder)
            attempt.confirm_lease()
            previews.publish(external_id, clip)
        with suppress(RedisError):  # The next preview evicts what this one couldn't.
            previews.evict(attempt.settings.preview_max_mb * MEGABYTE, keep=external_id)
    return Outcome("done")
