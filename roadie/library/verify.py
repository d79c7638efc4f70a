"""Finds what is wrong with a stored song, and how to repair it."""

import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from roadie.library.songs import Library, UnreadableTrack
from roadie.model.links import Link
from roadie.model.soundness import PROBE_ARGUMENTS, Lengths, find_problem
from roadie.model.tracks import is_youtube_id


@dataclass(frozen=True)
class Damage:
    external_id: str
    problem: str
    in_the_way: Path | None = None
    """What to delete first, since a fetch would take it for the song or couldn't replace it."""

    @property
    def repair(self) -> str:
        if not is_youtube_id(self.external_id):
            return f"roadie library remove {self.external_id}"
        clear = f"rm -r {shlex.quote(str(self.in_the_way))} && " if self.in_the_way else ""
        return f"{clear}roadie add {shlex.quote(Link('video', self.external_id).url)}"


def find_damage(library: Library, external_id: str) -> Damage | None:
    media = library.media_path(external_id)
    description = media.with_suffix(".json")
    for path in (media, description):
        if path.is_dir():
            return Damage(external_id, f"{path.name} is a folder", path)
    try:
        track = library.read(external_id)
        size = media.stat().st_size if track else 0
    except (UnreadableTrack, OSError) as error:
        return Damage(external_id, str(error))
    if track is None:
        return Damage(external_id, f"{media.name} is missing") if description.exists() else None
    if size != track.size_bytes:
        return Damage(external_id, f"{media.name} has {size:,} bytes instead of {track.size_bytes:,}")
    if not track.title.strip():
        return Damage(external_id, f"{description.name} has no title", description)
    if problem := _probe(media, track.duration_seconds or 0):
        # Without its description the song counts as damaged, and the video stays until a new one is in.
        return Damage(external_id, problem, description)
    return None


def _probe(media: Path, seconds: float) -> str | None:
    command = ["ffprobe", "-v", "error", "-of", "json", "-f", "mp4", *PROBE_ARGUMENTS, str(media)]
    probe = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if probe.returncode:
        return f"{media.name} is not a readable MP4"
    problem = find_problem(json.loads(probe.stdout).get("streams", []), Lengths(seconds))
    return problem or (f"{media.name} has damaged data in its streams" if probe.stderr else None)
