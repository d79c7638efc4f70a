"""The steps that a preload takes, as pure functions."""

from dataclasses import replace

from roadie.model.failures import Cause, Failure
from roadie.model.jobs import PRELOAD_RANK, Job, Kind, Outcome
from roadie.model.links import Link
from roadie.model.tracks import Track
from roadie.preloads.batches import Batch, Preload, PreloadState

# For each batch: enough to keep the connection busy, and few enough that a short one isn't held up by a long one.
_FETCHES_AT_ONCE = 4
# Searching much faster than songs download would only invite a bot check.
_MOST_FOUND_AHEAD = 20
# More than one, so that a single line's trouble holds up no other.
_MOST_RESTING_SEARCHES = 4
# With the default pause, they outlast an hour's outage.
MOST_RETRIES = 12
NOT_THE_SONGS_FAULT = {
    Cause.NETWORK,
    Cause.STALLED,
    Cause.BOT_CHECK,
    Cause.RATE_LIMIT,
    Cause.DISK_FULL,
    Cause.STORAGE_MISSING,
    Cause.STORAGE_UNWRITABLE,
}


def next_up(batch: Batch) -> list[Preload]:
    searching = [it for it in batch.preloads if it.state is PreloadState.SEARCHING]
    fetching = [it for it in batch.preloads if it.state is PreloadState.FETCHING]
    found_ahead = sum(it.title is not None for it in fetching)
    searches = _in_turn(searching, _MOST_RESTING_SEARCHES)[:1] if found_ahead < _MOST_FOUND_AHEAD else []
    return _in_turn(fetching, _FETCHES_AT_ONCE) + searches


def _in_turn(preloads: list[Preload], places: int) -> list[Preload]:
    """A resting preload keeps its place, so an outage halts the list. Then it yields to those tried less often."""
    first = sorted(preloads, key=lambda it: (not it.is_resting, it.retries))[:places]
    return [it for it in first if not it.is_resting]


def after_outcome(preload: Preload, outcome: Outcome | None, now: float, pause_seconds: float) -> list[Preload]:
    """What a preload becomes: itself a step further, itself at rest, or a playlist's videos."""
    if preload.rests_until is not None:
        return [preload if now < preload.rests_until else _awake(preload)]
    if outcome is None:
        return [preload]
    if outcome.cause in NOT_THE_SONGS_FAULT and preload.retries < MOST_RETRIES:
        resting = replace(preload, retries=preload.retries + 1, rests_until=now + pause_seconds)
        return [replace(resting, cause=outcome.cause, error=outcome.error)]
    if outcome.track:
        return [_with_track(preload, outcome.track, PreloadState.READY)]
    if outcome.state == "done" and not outcome.results:
        outcome = Outcome.failed(Failure(Cause.NO_MATCH, "This playlist is empty." if preload.playlist_id else ""))
    if not outcome.results:
        return [replace(preload, state=PreloadState.FAILED, cause=outcome.cause, error=outcome.error)]
    if not preload.playlist_id:
        return [_with_track(preload, outcome.results[0], PreloadState.FETCHING)]
    return [
        _with_track(replace(preload, key=f"{preload.key}.{place}"), track, PreloadState.FETCHING)
        for place, track in enumerate(outcome.results)
    ]


def cancelled(preload: Preload) -> Preload:
    return replace(_awake(preload), state=PreloadState.CANCELLED) if preload.is_open else preload


def _awake(preload: Preload) -> Preload:
    return replace(preload, rests_until=None, cause=None, error=None)


def _with_track(preload: Preload, track: Track, state: PreloadState) -> Preload:
    return replace(
        preload, state=state, retries=0, external_id=track.external_id, title=track.title, artist=track.artist
    )


def job_for(batch: Batch, preload: Preload) -> Job:
    if preload.external_id:
        kind, subject = Kind.FETCH, preload.external_id
    else:
        kind, subject = Kind.SEARCH, Link("playlist", preload.playlist_id).url if preload.playlist_id else preload.text
    return Job(batch.job_id(preload), kind, subject, PRELOAD_RANK, local=True)
