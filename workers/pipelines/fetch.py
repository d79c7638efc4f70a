"""Fetches a song into the library, or ahead of time into the cache."""

from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.letsdj.client import Refused, Unavailable
from roadie.letsdj.sync import Busy
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome, Phase
from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt, PrefetchOver
from workers.sources.registry import source_of

_SYNC_RETRY_SECONDS = 0.05


def fetch(attempt: Attempt) -> Outcome:
    attempt.services.storage.require_mounted()
    track = attempt.services.library.find(attempt.lease.subject)
    attempt.count_cache("library", hit=track is not None)
    if track:
        # Or the library's ceiling might evict the very song that is about to be reported ready.
        attempt.services.last_used.note(track.external_id)
    else:
        track = _make(attempt, attempt.lease.subject)
    _sync(attempt, track)
    attempt.services.removals.withdraw([track.external_id])
    return Outcome("done", track=track)


def _make(attempt: Attempt, external_id: str) -> Track:
    services = attempt.services
    with attempt.scratch_folder() as folder:
        attempt.enter(Phase.STARTING)
        track, song = _prefetched(attempt, folder) or source_of(external_id).make_song(attempt, external_id, folder)

        attempt.enter(Phase.FINALIZING)
        listed = attempt.despite_outages(lambda: services.index.get([external_id]))
        track = services.library.with_stored_name(track, listed.get(external_id))
        attempt.despite_outages(lambda: services.catalogue.owe([external_id]))
        attempt.confirm_lease()
        return services.library.publish(track, song)


def _prefetched(attempt: Attempt, folder: Path) -> tuple[Track, Path] | None:
    services, external_id = attempt.services, attempt.lease.subject
    found = services.prefetched.take(external_id, folder)
    attempt.count_cache("prefetch", hit=found is not None)
    if found:
        with suppress(RedisError):
            services.counters.add("prefetch_bytes", services.prefetched.refund(external_id), result="queued")
    return found


def _sync(attempt: Attempt, track: Track) -> None:
    """Keep trying for as long as anyone waits: `done` must not reach lets.dj before the song does."""
    attempt.end_transfer()
    while True:
        try:
            synced = attempt.despite_outages(lambda: attempt.services.catalogue.sync([track.external_id]))
        except Unavailable as error:
            attempt.sleep(max(error.retry_in, _SYNC_RETRY_SECONDS))
        except Busy:
            attempt.sleep(_SYNC_RETRY_SECONDS)
        except Refused as refusal:
            message = f"The song was downloaded, but lets.dj refused to add it (status {refusal.status})."
            raise Failure(Cause.SYNC_REFUSED, message, str(refusal)) from None
        else:
            if not synced:
                raise Failure(Cause.MACHINE, "The song left the provider's library before lets.dj was told of it.")
            return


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
