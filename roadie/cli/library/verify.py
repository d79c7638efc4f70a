"""Finds damaged songs, and says how to repair each."""

import json
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import typer
from redis import RedisError
from rich.console import Console
from rich.progress import track as with_progress

from roadie.base.text import counted
from roadie.cli.terminal import fail, say, warn
from roadie.library.songs import Library, UnreadableTrack
from roadie.model.links import Link
from roadie.model.soundness import PROBE_ARGUMENTS, Lengths, find_problem
from roadie.model.tracks import id_of_stem, is_youtube_id
from roadie.services import Services

# A party may be playing from the same disk.
_PROBES_AT_ONCE = 2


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


def verify_songs(services: Services) -> None:
    if not shutil.which("ffprobe"):
        fail("ffprobe is not installed here. Install ffmpeg, or run this on a worker's machine.")
    storage, indexed = services.storage, _indexed_ids(services)
    # Unlike Library.ids, this also finds a description that has lost its video.
    stems = {path.stem for path in storage.library.iterdir() if path.suffix in (".mp4", ".json")}
    external_ids = sorted(filter(None, map(id_of_stem, stems)))
    console = Console(stderr=True)
    with ThreadPoolExecutor(_PROBES_AT_ONCE) as pool:
        checks = pool.map(partial(find_damage, Library(storage)), external_ids)
        shown = with_progress(
            checks, "Verifying", len(external_ids), console=console, transient=True, disable=not console.is_terminal
        )
        damages = [damage for damage in shown if damage]
    storage.require_mounted()  # Or every song would look lost.
    lost = sorted(indexed.difference(external_ids))
    damages += [Damage(external_id, "it is still listed, but has no files") for external_id in lost]
    for damage in damages:
        say(f"{damage.external_id}: {damage.problem}")
        say(f"  Repair: {damage.repair}")
        if damage.in_the_way and damage.in_the_way.suffix == ".json":
            say("  That loses any correction to its title or artist.")
    say(f"Checked {counted(len(external_ids) + len(lost), 'song')}: {len(damages) or 'none'} damaged.")
    if damages:
        say("To drop damaged songs instead, name them all in one `roadie library remove`.")
        raise typer.Exit(1)


def _indexed_ids(services: Services) -> set[str]:
    try:
        return services.index.ids()
    except RedisError:
        warn("Redis is not answering, so songs that have lost both their files can't be found.")
        return set()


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
