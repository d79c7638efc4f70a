"""Asks YouTube about videos, and boils its answers down to plain records."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

from roadie.model.failures import Cause, Failure
from roadie.model.links import Link
from roadie.model.tracks import is_youtube_id
from workers.runner.messages import Toolbox
from workers.sources.youtube.errors import setback_in, tells_of_lost_streams
from workers.sources.youtube.streams import Choice, Stream, Video, has_picture_and_sound, has_separate_streams
from workers.sources.youtube.warm import SignIn, ytdlp_of

_SMALLEST_THUMBNAIL = 320
# A search stops here even if too few of its results were songs.
_MOST_ENTRIES_FOR_EACH_RESULT = 3
_PAGE = 20
# That of format 18, which is what YouTube leaves when it withholds the rest.
_FALLBACK_HEIGHT = 360
_MINUS_BEFORE_WORD = re.compile(r"(?<!\S)-+(?=[^\s-])")


def extract(tools: Toolbox, video_id: str, with_manifests: bool = False) -> Video:
    """Manifests cost further requests, so unless asked for they are read only if the plain streams won't do."""
    try:
        video = _video(ytdlp_of(tools).extract(video_id, with_manifests=with_manifests))
    except Failure as failure:
        if with_manifests or failure.cause not in (Cause.NO_STREAM, Cause.CLIENT_REFUSED):
            raise
        return extract(tools, video_id, with_manifests=True)
    if video.is_unfinished:
        return video
    warnings = ytdlp_of(tools).last_warnings
    has_lost_streams = _is_poor(video) and tells_of_lost_streams(warnings)
    if not with_manifests and (has_lost_streams or not has_separate_streams(video.streams)):
        try:
            return extract(tools, video_id, with_manifests=True)
        except Failure as failure:
            return replace(video, setback=failure.cause)
    return replace(video, setback=setback_in(warnings)) if has_lost_streams else video


def ready_to_download(tools: Toolbox, choice: Choice) -> Choice:
    """An unfamiliar protocol may need more than the plain data that was kept, so its video is extracted again."""
    if choice.is_familiar:
        return choice
    formats = _formats(ytdlp_of(tools).extract(choice.picture.format["id"], with_manifests=True))
    offered = {format["format_id"]: Stream(format) for format in formats}
    try:
        return Choice(offered[choice.picture.format["format_id"]], offered[choice.sound.format["format_id"]])
    except KeyError as name:
        raise Failure(Cause.URL_REFUSED, detail=f"format {name} is no longer offered") from None


def without_exclusions(term: str) -> str:
    """YouTube reads "-word" as "leave out", but a guest who types "Rihanna -Umbrella" wants that song."""
    return _MINUS_BEFORE_WORD.sub("", term)


def search(tools: Toolbox, query: str, count: int, max_seconds: int) -> list[Video]:
    """At least so many, if there are: the rest of the last page costs nothing."""
    found: dict[str, Video] = {}
    entries = ytdlp_of(tools).entries(f"ytsearchall:{query}", has_enough=lambda: len(found) >= count)
    for video in _videos(islice(entries, max(count, _PAGE) * _MOST_ENTRIES_FOR_EACH_RESULT)):
        if video.is_song(max_seconds):
            found.setdefault(video.id, video)
    return list(found.values())


def list_playlist(tools: Toolbox, playlist_id: str, count: int) -> list[Video]:
    found: dict[str, Video] = {}
    for video in _videos(ytdlp_of(tools).entries(Link("playlist", playlist_id).url)):
        found.setdefault(video.id, video)
        if len(found) == count:
            break
    return list(found.values())


def describe_tools(tools: Toolbox) -> tuple[str, str | None]:
    """The versions of yt-dlp and of its JavaScript runtime."""
    return ytdlp_of(tools).version, ytdlp_of(tools).js_runtime()


def describe_extras(tools: Toolbox) -> tuple[SignIn | None, tuple[str, ...]]:
    """What the owner's cookies are worth, and the plugins that were loaded."""
    return ytdlp_of(tools).sign_in, ytdlp_of(tools).plugins.loaded


def take_warnings(tools: Toolbox) -> list[str]:
    return ytdlp_of(tools).take_warnings()


def _is_poor(video: Video) -> bool:
    is_sharp = any(stream.is_familiar and stream.height > _FALLBACK_HEIGHT for stream in video.streams)
    return not (is_sharp and has_picture_and_sound(video.streams))


def _videos(entries: Iterable[dict[str, Any]]) -> Iterable[Video]:
    for entry in entries:
        if entry.get("ie_key") == "Youtube" and is_youtube_id(entry.get("id") or ""):
            yield _video(entry)


def _video(info: dict[str, Any]) -> Video:
    return Video(
        id=info["id"],
        title=info.get("title") or info["id"],
        channel=info.get("channel") or info.get("uploader"),
        seconds=info.get("duration"),
        live_status=info.get("live_status"),
        thumbnail_url=_thumbnail(info.get("thumbnails") or []),
        streams=tuple(filter(None, map(Stream.of_format, _formats(info)))),
    )


def _formats(info: dict[str, Any]) -> list[dict[str, Any]]:
    return [format | {"id": info["id"]} for format in info.get("formats") or []]


def _thumbnail(thumbnails: list[dict[str, Any]]) -> str | None:
    """One that is sharp on a phone. Those without a size are yt-dlp's guesses, and may not exist."""
    sized = sorted((it for it in thumbnails if it.get("width")), key=lambda it: it["width"])
    candidates = [it for it in sized if it["width"] >= _SMALLEST_THUMBNAIL] or sized[-1:] or thumbnails
    return str(candidates[0]["url"]) if candidates else None
