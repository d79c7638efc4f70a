"""Questions for YouTube, answered from Redis when they were asked lately."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError
from redis import RedisError

from roadie.jobs import fold
from roadie.tracks import Track
from workers.attempt import Attempt
from workers.names import clean_name
from workers.runner import youtube
from workers.videos import Video

# Media addresses last six hours, but a refused one costs a retry, so they are trusted for far less.
_VIDEO_SECONDS = 1800
_SEARCH_SECONDS = 3600

_VIDEOS = TypeAdapter(list[Video])


def find_video(attempt: Attempt, video_id: str) -> Video:
    """A retry always extracts afresh: the addresses may have expired, or be tied to another machine."""

    def extract() -> list[Video]:
        return [attempt.runner.call(youtube.extract, video_id)]

    return _remembered(attempt, "extraction", video_id, _VIDEO_SECONDS, extract)[0]


def find_songs(attempt: Attempt, query: str) -> list[Video]:
    count, max_seconds = attempt.settings.search_results, attempt.settings.max_song_seconds
    name = hashlib.sha256(f"{count} {max_seconds} {fold(query)}".encode()).hexdigest()[:32]
    return _remembered(
        attempt, "search", name, _SEARCH_SECONDS, lambda: attempt.runner.call(youtube.search, query, count, max_seconds)
    )


def as_track(video: Video) -> Track:
    name = clean_name(video.title, video.channel)
    return Track(video.id, name.title, name.artist, round(video.seconds or 0) or None, video.thumbnail_url)


def _remembered(attempt: Attempt, cache: str, name: str, seconds: int, ask: Callable[[], list[Video]]) -> list[Video]:
    redis, key = attempt.services.redis, f"roadie:cache:{cache}:{name}"
    with suppress(RedisError, ValidationError):
        if not attempt.lease.restarts and (text := redis.get(key)):
            videos = _VIDEOS.validate_json(text)
            attempt.count_cache(cache, hit=True)
            return videos
    attempt.count_cache(cache, hit=False)
    videos = ask()
    # No hits may be YouTube's hiccup, and a live stream will end.
    if videos and not any(video.is_unfinished for video in videos):
        with suppress(RedisError):
            redis.set(key, _VIDEOS.dump_json(videos), ex=seconds)
    return videos
