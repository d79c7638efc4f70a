"""YouTube as a source. This runs in the slot, and has the runner do whatever needs yt-dlp or ffmpeg."""

import hashlib
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import structlog
from pydantic import TypeAdapter, ValidationError
from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.model import purposes
from roadie.model.failures import POLICIES, Cause, Failure
from roadie.model.jobs import fold
from roadie.model.links import Link, youtube_link
from roadie.model.purposes import Kind
from roadie.model.recipes import as_source
from roadie.model.tracks import Recipe, Track, is_youtube_id
from roadie.model.voices import VOICES
from roadie.preloads.lists import MAX_WISHES
from roadie.services import Services
from workers.attempt.attempt import Attempt
from workers.media.clips import CLIP_HEIGHT, window_for
from workers.names import Candidate, clean_name, with_karaoke_word
from workers.names.matching import with_singer_noted
from workers.names.order import settled
from workers.runner.handle import Runner
from workers.runner.messages import Toolbox
from workers.sources.source import Result
from workers.sources.youtube import questions
from workers.sources.youtube.clip import make_clip
from workers.sources.youtube.song import make_song
from workers.sources.youtube.streams import Video, choose
from workers.sources.youtube.transfer import too_large

log = structlog.get_logger()

P = ParamSpec("P")
R = TypeVar("R")

# Media addresses last six hours, but a refused one costs a retry, so they are trusted for far less.
_VIDEO_SECONDS = 1800
_SEARCH_SECONDS = 3600

_VIDEOS = TypeAdapter(list[Video])


class YouTube:
    def has(self, attempt: Attempt, external_id: str) -> bool:
        return is_youtube_id(external_id)

    def search(self, attempt: Attempt, term: str, count: int, word: str | None = None) -> list[Result]:
        match youtube_link(term):
            case Link("video", video_id):
                video = find_video(attempt, video_id)
                video.require_song(attempt.settings.max_song_seconds)
                # Without its channel: blocking one doesn't stop a video that is asked for by name.
                return [Result(_results(attempt, [video])[0].track, Candidate(video.title), is_linked=True)]
            case Link("playlist", playlist_id):
                return [
                    replace(it, is_linked=True) for it in _results(attempt, _list_playlist(attempt, playlist_id, count))
                ]
        query = with_karaoke_word(questions.without_exclusions(term), word or attempt.settings.added_word)
        return _results(attempt, find_songs(attempt, query, count), term)

    def make_song(self, attempt: Attempt, external_id: str, folder: Path) -> tuple[Track, Path]:
        settings, max_bytes = attempt.settings, attempt.settings.max_song_mb * MEGABYTE
        attempt.make_room(0)  # So that a full disk costs YouTube no question.
        keep_pace(attempt, external_id)
        video = find_video(attempt, external_id)
        seconds = video.require_song(settings.max_song_seconds)
        choice = choose(video.streams, settings.max_height)
        if (size := choice.estimated_bytes(seconds)) > max_bytes:
            raise too_large(max_bytes)
        attempt.make_room(2 * size)  # The streams, and the song made of them.
        attempt.wait_until_available(choice.available_at)
        attempt.wait_for_link(size)
        song = ask(attempt, make_song, choice, seconds, folder, max_bytes, settings.target_lufs)
        track = _results(attempt, [video])[0].track
        with suppress(RedisError):  # A search had more to go by.
            titles = attempt.services.titles.get([*(it.id_after(external_id) for it in VOICES.values()), external_id])
            found = as_source(next(iter(titles.values()), track))
            track = replace(track, title=found.title, artist=found.artist)
        return replace(track, recipe=Recipe(external_id)), song

    def make_clip(self, attempt: Attempt, external_id: str, folder: Path) -> Path:
        settings, max_bytes = attempt.settings, attempt.settings.max_song_mb * MEGABYTE
        # The preview that set off the pause is refused for what happened to it, not for the pause.
        if not attempt.lease.failures and attempt.despite_outages(attempt.services.youtube_pace.paused_seconds):
            raise Failure(Cause.PAUSED)
        keep_pace(attempt, external_id)
        video = find_video(attempt, external_id)
        window = window_for(video.require_song(settings.max_song_seconds))
        choice = choose(video.streams, min(CLIP_HEIGHT, settings.max_height))
        attempt.wait_until_available(choice.available_at)
        attempt.wait_for_link()
        return ask(attempt, make_clip, choice, window, folder, max_bytes, settings.target_lufs)


def _results(attempt: Attempt, videos: list[Video], term: str = "") -> list[Result]:
    names = settled(
        [clean_name(it.title, it.channel) for it in videos], term, attempt.services.collection.known_artists
    )
    results = []
    for video, name in zip(videos, names, strict=True):
        title = with_singer_noted(name, video.title, video.channel).title
        track = Track(video.id, title, name.artist, round(video.seconds or 0) or None, video.thumbnail_url)
        results.append(Result(track, Candidate(video.title, video.channel, video.seconds, name=name)))
    return results


def _list_playlist(attempt: Attempt, playlist_id: str, count: int) -> list[Video]:
    settings = attempt.settings
    keep_pace(attempt)
    if attempt.purpose is not purposes.LINE:
        videos = ask(attempt, questions.list_playlist, playlist_id, count)
        return [video for video in videos if video.is_song(settings.max_song_seconds)]
    # Nothing is filtered out, so that the owner is told why each video that isn't a song failed.
    videos = ask(attempt, questions.list_playlist, playlist_id, MAX_WISHES + 1)
    if len(videos) > MAX_WISHES:
        raise Failure(Cause.BAD_REQUEST, f"This playlist is too long: the limit is {MAX_WISHES} videos.")
    return videos


def find_video(attempt: Attempt, video_id: str) -> Video:
    """A retry always extracts afresh: the addresses may have expired, or be tied to another machine."""
    failures = attempt.lease.failures

    def extract() -> list[Video]:
        keep_pace(attempt, video_id)
        # A retry reads the manifests too, in case they are all that the players still working offer.
        return [ask(attempt, questions.extract, video_id, bool(failures))]

    video = _remembered(attempt, "extraction", video_id, _VIDEO_SECONDS, extract)[0]
    # A song is kept for good, so only its last try settles for a poor copy.
    if (cause := video.setback) and attempt.purpose.kind is Kind.FETCH:
        _mind_limits(attempt, cause)
        if failures.get(cause, 0) + 1 < POLICIES[cause].tries:
            raise Failure(cause, detail="only poor streams were left")
    elif cause and POLICIES[cause].pauses_source:
        attempt.despite_outages(attempt.services.youtube_pace.note_limit)
        attempt.end_guesses()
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
        if seconds := attempt.services.youtube_pace.ask(video_id, attempt.purpose):
            attempt.postpone(seconds)


def ask(
    attempt: Attempt, question: Callable[Concatenate[Toolbox, P], R], /, *arguments: P.args, **keywords: P.kwargs
) -> R:
    try:
        return attempt.runner.call(question, *arguments, **keywords)
    except Failure as failure:
        _mind_limits(attempt, failure.cause)
        raise
    finally:
        pass_on_warnings(attempt.runner, attempt.services)


def _mind_limits(attempt: Attempt, cause: Cause) -> None:
    if POLICIES[cause].pauses_source:
        services = attempt.services
        attempt.despite_outages(lambda: services.youtube_pace.pause(services.timings.pause_seconds))
        attempt.end_guesses()


def pass_on_warnings(runner: Runner, services: Services) -> None:
    with suppress(Failure, RedisError):
        for new in services.ytdlp_warnings.note(runner.call(questions.take_warnings), socket.gethostname()):
            log.warning(new.text, reason=new.detail, remedy=new.fix)


def _remembered(attempt: Attempt, cache: str, name: str, seconds: int, find: Callable[[], list[Video]]) -> list[Video]:
    redis, key = attempt.services.redis, f"roadie:cache:{cache}:{name}"
    with suppress(RedisError, ValidationError):
        if not attempt.lease.failures and (text := redis.get(key)):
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
