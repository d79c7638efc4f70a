"""Every source, by the prefix of its ids. Searches list them in this order."""

from pathlib import Path

from workers.attempt.attempt import Attempt
from workers.media.clips import cut_clip, window_for
from workers.sources.files.source import CopyFirst, Files
from workers.sources.keys.source import Keys
from workers.sources.source import Source
from workers.sources.youtube.source import YouTube


def source_of(external_id: str) -> Source:
    return SOURCES[external_id.rpartition(".")[0]]


def clip_of(attempt: Attempt, external_id: str, folder: Path) -> Path:
    """From the nearest place: the stored previews, the library, or the song's source."""
    library, previews = attempt.services.library, attempt.services.previews
    if previews.has(external_id):
        return previews.path(external_id)
    if (track := library.find(external_id)) and track.duration_seconds:
        window = window_for(track.duration_seconds)
        return attempt.runner.call(cut_clip, library.media_path(external_id), window, folder)
    return source_of(external_id).make_clip(attempt, external_id, folder)


SOURCES: dict[str, Source] = {
    "file": CopyFirst(Files(), Files(), YouTube()),
    "": CopyFirst(YouTube(), Files(), YouTube()),
    "key": Keys(clip_of),
}
