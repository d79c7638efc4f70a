"""Fetches a song into the library."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import structlog
from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.board.records import Demand
from roadie.letsdj.client import Refused, Unavailable
from roadie.letsdj.sync import Busy
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome, Phase
from roadie.model.recipes import last_step
from roadie.model.tracks import Step, Track
from workers.attempt.attempt import Attempt
from workers.media.sound import PLAIN_BYTES_PER_SECOND
from workers.sources.registry import apply_step, source_for

log = structlog.get_logger()

_SYNC_RETRY_SECONDS = 0.05


def fetch(attempt: Attempt) -> Outcome:
    services, external_id = attempt.services, attempt.lease.subject
    track = services.library.find(external_id)
    attempt.count_cache("library", hit=track is not None)
    if not track:
        track = _store(attempt, external_id)
    else:
        # Or the library's ceiling might evict the very song that is about to be reported ready.
        services.last_used.note(external_id)
        if is_outdated(attempt, track):
            track = _store_successor(attempt, track)
    _sync(attempt, track)
    if attempt.keeps_song() and not attempt.lease.is_only_for_other_work:
        services.removals.undo(external_id)
    with suppress(RedisError):
        if services.recipes.outdated([track]):  # Its file or its sound has changed meanwhile.
            services.index.note_request(external_id)
    return Outcome("done", track=track)


def is_outdated(attempt: Attempt, track: Track) -> bool:
    return bool(attempt.despite_outages(lambda: attempt.services.recipes.outdated([track])))


def made_ahead(attempt: Attempt, external_id: str) -> Track | None:
    """The prefetched song, unless it is outdated."""
    prefetched = attempt.services.prefetched
    track = prefetched.description(external_id)
    return track if track and prefetched.has(external_id) and not is_outdated(attempt, track) else None


def _store_successor(attempt: Attempt, outdated: Track) -> Track:
    try:
        return _store(attempt, outdated.external_id)
    except Failure as failure:
        attempt.sleep(0)
        if not attempt.keeps_song():
            raise
        log.warning("the song can't be made again, so it stays as it was", reason=str(failure))
        return outdated


def _store(attempt: Attempt, external_id: str) -> Track:
    services = attempt.services
    if not attempt.keeps_song() and services.removals.was_asked(external_id) and not _listed(attempt):
        raise Failure(Cause.BAD_REQUEST, "This song has been removed from the library.")
    with attempt.scratch_folder() as folder:
        track, song = _prefetched(attempt, folder) or make(attempt, external_id, folder)

        attempt.enter(Phase.FINALIZING)
        # A song that is made again keeps the name that it had.
        if (before := services.library.described(external_id) or _listed(attempt)) and before.title.strip():
            track = replace(track, title=before.title, artist=before.artist)
        attempt.despite_outages(lambda: services.catalogue.owe([external_id]))
        attempt.confirm_lease()
        return services.recipes.keep_named(services.library.publish(track, song))


def _listed(attempt: Attempt) -> Track | None:
    external_id = attempt.lease.subject
    return attempt.despite_outages(lambda: attempt.services.index.get([external_id])).get(external_id)


def make(attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
    if not (last := last_step(external_id)):
        return source_for(attempt, external_id).make_song(attempt, external_id, folder)
    before_id, step = last
    attempt.require_worker(step.pool)  # Before anything is downloaded for it.
    before, song = _song_before(attempt, before_id, step, folder)
    attempt.make_room(song.stat().st_size + 2 * (before.duration_seconds or 0) * PLAIN_BYTES_PER_SECOND)
    return step.applied_to(before), apply_step(attempt, step, before, song, folder)


def _song_before(attempt: Attempt, external_id: str, step: Step, folder: Path) -> tuple[Track, Path]:
    """The library's copy of the song that a step begins with. The work holds no slot while that is fetched."""
    services, is_guess = attempt.services, attempt.purpose.is_speculative
    track = services.library.find(external_id)
    if track and (attempt.lease.has_waited or not is_outdated(attempt, track)):
        return track, services.library.media_path(external_id)
    # A song that is only outdated must not fail with the one before it.
    may_wait = not services.removals.was_asked(external_id) and (
        track or not services.library.find(attempt.lease.subject)
    )
    if (is_guess or not may_wait) and (ahead := made_ahead(attempt, external_id)):
        return ahead, services.prefetched.path(external_id)
    if may_wait and is_guess and attempt.lease.has_waited:
        attempt.postpone()
    if may_wait:
        attempt.wait_for(Job(attempt.purpose, external_id))
    # It is made only for this step, and stays out of the library.
    (aside := folder / "before").mkdir()
    track, song = make(attempt, external_id, aside)
    if step.pool not in (None, attempt.lease.pool):  # That pool's workers may not see the owner's files.
        services.prefetched.put(track, song, attempt.settings.prefetch_mb_per_hour * MEGABYTE)
        attempt.move_to(step.pool)
    return track, song


def _prefetched(attempt: Attempt, folder: Path) -> tuple[Track, Path] | None:
    services, external_id = attempt.services, attempt.lease.subject
    # The song before joins the library too, as it would have otherwise.
    before_id = last[0] if (last := last_step(external_id)) and services.prefetched.has(last[0]) else None
    if before_id and not (services.library.find(before_id) or services.removals.was_asked(before_id)):
        attempt.wait_for(Job(attempt.purpose, before_id))
    found = services.prefetched.take(external_id, folder)
    if not found or is_outdated(attempt, found[0]):
        attempt.count_cache("prefetch", hit=False)
        return None
    attempt.count_cache("prefetch", hit=True)
    with suppress(RedisError):
        if made := services.prefetched.note_queued(external_id):
            services.counters.add("prefetches", reason=made[0], result="queued")
            services.counters.add("prefetch_bytes", made[1], reason=made[0], result="queued")
    return attempt.despite_outages(lambda: services.recipes.named_as_its_file(found[0])), found[1]


def _sync(attempt: Attempt, track: Track) -> None:
    """Keep trying for as long as anyone waits: `done` must not reach lets.dj before the song does."""
    attempt.now_needs(Demand.SYNCING)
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
