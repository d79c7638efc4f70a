"""The search pipeline."""

from contextlib import suppress

from redis import RedisError

from roadie.board.titles import note_sightings
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome
from roadie.model.links import ForeignLink, Link, parse_link
from roadie.preloads.lists import MAX_WISHES
from workers.attempt.attempt import Attempt
from workers.names import karaoke_rank, with_karaoke_word
from workers.sources.youtube import questions as youtube
from workers.sources.youtube.lookups import as_track, ask, find_songs, find_video
from workers.sources.youtube.videos import Video


def search(attempt: Attempt) -> Outcome:
    term = attempt.lease.subject
    match _link_in(term):
        case Link("video", video_id):
            videos = [find_video(attempt, video_id)]
            videos[0].require_song(attempt.settings.max_song_seconds)
        case Link("playlist", playlist_id):
            videos = _list_playlist(attempt, playlist_id)
        case _:
            videos = _search_words(attempt, term)
    tracks = tuple(map(as_track, videos))
    with suppress(RedisError):
        note_sightings(attempt.services.redis, tracks)
    return Outcome("done", results=tracks)


def _link_in(term: str) -> Link | None:
    """A link to anywhere but YouTube is just words to search for."""
    with suppress(ForeignLink):
        return parse_link(term)
    return None


def _search_words(attempt: Attempt, term: str) -> list[Video]:
    word, term = attempt.settings.search_word, youtube.without_exclusions(term)
    videos = find_songs(attempt, with_karaoke_word(term, "" if word.casefold() == "none" else word))
    return sorted(videos, key=lambda video: karaoke_rank(video.title, video.channel))


def _list_playlist(attempt: Attempt, playlist_id: str) -> list[Video]:
    settings = attempt.settings
    if not attempt.lease.is_preload:
        videos = ask(attempt, youtube.list_playlist, playlist_id, settings.search_results)
        return [video for video in videos if video.is_song(settings.max_song_seconds)]
    # Nothing is filtered out, so that the owner is told why each video that isn't a song failed.
    videos = ask(attempt, youtube.list_playlist, playlist_id, MAX_WISHES + 1)
    if len(videos) > MAX_WISHES:
        raise Failure(Cause.BAD_REQUEST, f"This playlist is too long: the limit is {MAX_WISHES} videos.")
    return videos
