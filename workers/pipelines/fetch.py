"""The fetch pipeline."""

from roadie.base.files import MEGABYTE
from roadie.letsdj.client import Refused, Unavailable
from roadie.letsdj.sync import Busy
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome, Phase
from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt
from workers.sources.youtube.lookups import as_track, find_video
from workers.sources.youtube.song import make_song
from workers.sources.youtube.streams import choose
from workers.sources.youtube.transfer import too_large

_SYNC_RETRY_SECONDS = 0.05


def fetch(attempt: Attempt) -> Outcome:
    attempt.services.storage.require_mounted()
    track = attempt.services.library.find(attempt.lease.subject)
    attempt.count_cache("library", hit=track is not None)
    if track:
        # Or the library's ceiling might evict the very song that is about to be reported ready.
        attempt.services.plays.note(track.external_id)
    else:
        track = _download(attempt)
    _sync(attempt, track)
    return Outcome("done", track=track)


def _download(attempt: Attempt) -> Track:
    services, settings = attempt.services, attempt.settings
    max_bytes = settings.max_song_mb * MEGABYTE
    with attempt.scratch_folder() as folder:
        attempt.enter(Phase.STARTING)
        video = find_video(attempt, attempt.lease.subject)
        seconds = video.require_song(settings.max_song_seconds)
        choice = choose(video.streams, settings.max_height)
        if (size := choice.estimated_bytes(seconds)) > max_bytes:
            raise too_large(max_bytes)
        services.storage.require_room(2 * size)  # The streams, and the song made of them.
        attempt.wait_until_available(choice.available_at)
        attempt.pass_gate()

        attempt.enter(Phase.DOWNLOADING)
        song = attempt.runner.call(make_song, choice, seconds, folder, max_bytes, settings.target_lufs)

        attempt.enter(Phase.FINALIZING)
        listed = attempt.despite_outages(lambda: services.index.get([video.id])).get(video.id)
        track = services.library.with_stored_name(as_track(video), listed)
        attempt.despite_outages(lambda: services.catalogue.owe([video.id]))
        attempt.confirm_lease()
        return services.library.publish(track, song)


def _sync(attempt: Attempt, track: Track) -> None:
    """Keep trying for as long as anyone waits: `done` must not reach lets.dj before the song does."""
    attempt.release_link()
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
                raise Failure(Cause.DAMAGED, detail="the song left the library before it was synced")
            return
