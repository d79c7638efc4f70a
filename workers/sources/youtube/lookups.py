"""Questions for YouTube, answered from Redis when they were asked lately."""

import hashlib
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, ParamSpec, TypeVar

import structlog
from pydantic import TypeAdapter, ValidationError
from redis import RedisError

from roadie.model.failures import POLICIES, Failure
from roadie.model.jobs import Kind, fold
from roadie.model.tracks import Track
from roadie.services import Services
from workers.attempt.attempt import Attempt
from workers.attempt.detours import Postponed
from workers.names import clean_name, is_original
from workers.runner.handle import Runner
from workers.runner.toolbox import Toolbox
from workers.sources.youtube import questions
from workers.sources.youtube.videos import Video

log = structlog.get_logger()

P = ParamSpec("P")
R = TypeVar("R")

# Media addresses last six hours, but a refused one costs a retry, so they are trusted for far less.
_VIDEO_SECONDS = 1800
_SEARCH_SECONDS = 3600

_VIDEOS = TypeAdapter(list[Video])


def find_video(attempt: Attempt, video_id: str) -> Video:
    """A retry always extracts afresh: the addresses may have expired, or be tied to another machine."""
    restarts = attempt.lease.restarts

    def extract() -> list[Video]:
        keep_pace(attempt, video_id)
        # A retry reads the manifests too, in case they are all that the players still working offer.
        return [ask(attempt, questions.extract, video_id, restarts > 0)]

    video = _remembered(attempt, "extraction", video_id, _VIDEO_SECONDS, extract)[0]
    # A song is kept for good, so only its last try settles for a poor copy.
    if video.setback and attempt.lease.kind is Kind.FETCH and restarts + 1 < POLICIES[video.setback].tries:
        raise Failure(video.setback, detail="only poor streams were left")
    return video


def find_songs(attempt: Attempt, query: str, count: int) -> list[Video]:
    max_seconds = attempt.settings.max_song_seconds
    name = hashlib.sha256(f"{count} {max_seconds} {fold(query)}".encode()).hexdigest()[:32]

    def search() -> list[Video]:
        keep_pace(attempt)
        return ask(attempt, questions.search, query, count, max_seconds)

    return _remembered(attempt, "search", name, _SEARCH_SECONDS, search)


def keep_pace(attempt: Attempt, video_id: str | None = None) -> None:
    """Before each question. A preload waits out a pause and the hour's limit, or it could get the party blocked."""
    with suppress(RedisError):
        if seconds := attempt.services.board.ask_youtube(attempt.lease, video_id):
            raise Postponed(seconds)


def ask(
    attempt: Attempt, question: Callable[Concatenate[Toolbox, P], R], /, *arguments: P.args, **keywords: P.kwargs
) -> R:
    try:
        return attempt.runner.call(question, *arguments, **keywords)
    finally:
        pass_on_warnings(attempt.runner, attempt.services)


def pass_on_warnings(runner: Runner, services: Services) -> None:
    with suppress(Failure, RedisError):
        for new in services.ytdlp_warnings.note(runner.call(questions.take_warnings), socket.gethostname()):
            log.warning(new.text, reason=new.detail, remedy=new.fix)


def as_track(video: Video) -> Track:
    name = clean_name(video.title, video.channel)
    title = (
        f"{name.title} [Original, with vocals]" if is_original(video.title, video.channel, name.artist) else name.title
    )
    return Track(
        video.id,
        title.replace("] [Original,", ", Original,"),
        name.artist,
        round(video.seconds or 0) or None,
        video.thumbnail_url,
    )


def _remembered(attempt: Attempt, cache: str, name: str, seconds: int, find: Callable[[], list[Video]]) -> list[Video]:
    redis, key = attempt.services.redis, f"roadie:cache:{cache}:{name}"
    with suppress(RedisError, ValidationError):
        if not attempt.lease.restarts and (text := redis.get(key)):
            videos = _VIDEOS.validate_json(text)
            attempt.count_cache(cache, hit=True)
            return videos
    attempt.count_cache(cache, hit=False)
    videos = find()
    # No hits may be YouTube's hiccup, a live stream will end, and a setback will pass.
    if videos and not any(video.is_unfinished or video.setback for video in videos):
        with suppress(RedisError):
            redis.set(key, _VIDEOS.dump_json(videos), ex=seconds)
    return videos
