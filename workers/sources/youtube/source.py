"""YouTube as a source. This runs in the slot, and has the runner do whatever needs yt-dlp or ffmpeg."""

from pathlib import Path

from roadie.base.files import MEGABYTE
from roadie.model.failures import Cause, Failure
from roadie.model.links import Link, youtube_link
from roadie.model.tracks import Track
from roadie.preloads.lists import MAX_WISHES
from workers.attempt.attempt import Attempt
from workers.media.clips import CLIP_HEIGHT, window_for
from workers.names import Candidate, with_karaoke_word
from workers.sources.source import Result
from workers.sources.youtube import questions
from workers.sources.youtube.clip import make_clip
from workers.sources.youtube.lookups import as_track, ask, find_songs, find_video, keep_pace
from workers.sources.youtube.song import make_song
from workers.sources.youtube.streams import choose
from workers.sources.youtube.transfer import too_large
from workers.sources.youtube.videos import Video


class YouTube:
    def search(self, attempt: Attempt, term: str, count: int) -> list[Result]:
        match youtube_link(term):
            case Link("video", video_id):
                video = find_video(attempt, video_id)
                video.require_song(attempt.settings.max_song_seconds)
                # Without its channel: blocking one doesn't stop a video that is asked for by name.
                return [Result(as_track(video), Candidate(video.title), is_linked=True)]
            case Link("playlist", playlist_id):
                return [_result(video, is_linked=True) for video in _list_playlist(attempt, playlist_id, count)]
        query = with_karaoke_word(questions.without_exclusions(term), attempt.settings.added_word)
        return list(map(_result, find_songs(attempt, query, count)))

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
        settings, max_bytes = attempt.settings, attempt.settings.max_song_mb * MEGABYTE
        attempt.make_room(0)  # So that a full disk costs YouTube no question.
        video = find_video(attempt, external_id)
        seconds = video.require_song(settings.max_song_seconds)
        choice = choose(video.streams, settings.max_height)
        if (size := choice.estimated_bytes(seconds)) > max_bytes:
            raise too_large(max_bytes)
        attempt.make_room(2 * size)  # The streams, and the song made of them.
        attempt.wait_until_available(choice.available_at)
        attempt.wait_for_link(size)
        song = attempt.runner.call(make_song, choice, seconds, folder, max_bytes, settings.target_lufs)
        return as_track(video), song

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path:
        settings, max_bytes = attempt.settings, attempt.settings.max_song_mb * MEGABYTE
        # The preview that set off the pause is refused for what happened to it, not for the pause.
        if attempt.lease.is_paused and not attempt.lease.restarts:
            raise Failure(Cause.PAUSED)
        video = find_video(attempt, external_id)
        window = window_for(video.require_song(settings.max_song_seconds))
        choice = choose(video.streams, min(CLIP_HEIGHT, settings.max_height))
        attempt.wait_until_available(choice.available_at)
        attempt.wait_for_link()
        clip = attempt.runner.call(make_clip, choice, window, folder, max_bytes, settings.target_lufs)
        attempt.suggest_prefetch(external_id)
        return clip


def _result(video: Video, *, is_linked: bool = False) -> Result:
    return Result(as_track(video), Candidate(video.title, video.channel, video.seconds), is_linked)


def _list_playlist(attempt: Attempt, playlist_id: str, count: int) -> list[Video]:
    settings = attempt.settings
    keep_pace(attempt)
    if not attempt.lease.is_preload:
        videos = ask(attempt, questions.list_playlist, playlist_id, count)
        return [video for video in videos if video.is_song(settings.max_song_seconds)]
    # Nothing is filtered out, so that the owner is told why each video that isn't a song failed.
    videos = ask(attempt, questions.list_playlist, playlist_id, MAX_WISHES + 1)
    if len(videos) > MAX_WISHES:
        raise Failure(Cause.BAD_REQUEST, f"This playlist is too long: the limit is {MAX_WISHES} videos.")
    return videos
