"""Fetches a previewed song before anyone asks. A fetch that joins it gets its bytes, through the cache."""

from typing import NoReturn

from roadie.base.files import MEGABYTE
from roadie.model.jobs import Phase
from workers.attempt.attempt import Attempt
from workers.attempt.detours import PrefetchOver
from workers.sources.registry import source_of


def prefetch(attempt: Attempt) -> NoReturn:
    services, external_id = attempt.services, attempt.lease.subject
    # A second try would cost a second extraction.
    if not (attempt.lease.restarts or services.prefetched.has(external_id) or services.library.find(external_id)):
        with attempt.scratch_folder() as folder:
            attempt.enter(Phase.STARTING)
            try:
                track, song = source_of(external_id).make_song(attempt, external_id, folder)
            finally:
                attempt.settle_prefetch()
            attempt.confirm_lease()
            services.prefetched.put(track, song, attempt.settings.prefetch_mb_per_hour * MEGABYTE)
    raise PrefetchOver
