"""Asks YouTube about videos, and boils its answers down to plain records."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from roadie.failures import Cause, Failure
from roadie.links import Link
from roadie.tracks import is_youtube_id
from workers.runner.toolbox import Toolbox
from workers.streams import Stream, has_picture_and_sound
from workers.videos import Video

_SMALLEST_THUMBNAIL = 320
# A search stops here even if too few of its results were songs.
_MOST_ENTRIES_FOR_EACH_RESULT = 3


def extract(tools: Toolbox, video_id: str) -> Video:
    """Manifests cost further requests, so they are read only if the plain streams won't do."""
    try:
        video = _video(tools.ytdlp.extract(video_id, with_manifests=False))
        if video.is_unfinished or has_picture_and_sound(video.streams):
            return video
    except Failure as failure:
        if failure.cause is not Cause.NO_STREAM:
            raise
    return _video(tools.ytdlp.extract(video_id, with_manifests=True))


def search(tools: Toolbox, query: str, count: int, max_seconds: int) -> list[Video]:
    entries = islice(tools.ytdlp.entries(f"ytsearchall:{query}"), count * _MOST_ENTRIES_FOR_EACH_RESULT)
    return _first((video for video in _videos(entries) if video.is_song(max_seconds)), count)


def list_playlist(tools: Toolbox, playlist_id: str, count: int) -> list[Video]:
    return _first(_videos(tools.ytdlp.entries(Link("playlist", playlist_id).url)), count)


def check_options(_tools: Toolbox) -> None:
    """A runner that answers at all has accepted the owner's options."""


def describe_tools(tools: Toolbox) -> tuple[str, str | None]:
    """The versions of yt-dlp and of its JavaScript runtime."""
    return tools.ytdlp.version, tools.ytdlp.js_runtime()


def _videos(entries: Iterable[dict[str, Any]]) -> Iterable[Video]:
    for entry in entries:
        if entry.get("ie_key") == "Youtube" and is_youtube_id(entry.get("id") or ""):
            yield _video(entry)


def _first(videos: Iterable[Video], count: int) -> list[Video]:
    found: dict[str, Video] = {}
    for video in videos:
        found.setdefault(video.id, video)
        if len(found) == count:
            break
    return list(found.values())


def _video(info: dict[str, Any]) -> Video:
    return Video(
        id=info["id"],
        title=info.get("title") or info["id"],
        channel=info.get("channel") or info.get("uploader"),
        seconds=info.get("duration"),
        live_status=info.get("live_status"),
        thumbnail_url=_thumbnail(info.get("thumbnails") or []),
        streams=tuple(filter(None, map(Stream.of_format, info.get("formats") or []))),
    )


def _thumbnail(thumbnails: list[dict[str, Any]]) -> str | None:
    """One that is sharp on a phone. Those without a size are yt-dlp's guesses, and may not exist."""
    sized = sorted((it for it in thumbnails if it.get("width")), key=lambda it: it["width"])
    candidates = [it for it in sized if it["width"] >= _SMALLEST_THUMBNAIL] or sized[-1:] or thumbnails
    return str(candidates[0]["url"]) if candidates else None
