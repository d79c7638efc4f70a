"""What went wrong in a party, judged from the stand-ins' records."""

import json
from collections import Counter
from contextlib import suppress

import psutil
import requests

from benchmarks.soak.home import CHANGED_SECONDS, PICTURE_ITAG, Home
from benchmarks.soak.plan import NO_SONG, UNPLAYABLE
from roadie.base.files import MEGABYTE
from roadie.library.storage import Storage
from roadie.model.recipes import source_of
from roadie.preloads.batches import Preloads
from roadie.preloads.records import PreloadState
from roadie.settings.groups import StorageSettings
from sandbox.cluster import Cluster
from sandbox.letsdj import Job, LetsDj
from sandbox.youtube import YouTube

_ATTEMPT_CUT_SHORT = (
    "attempt failed; it will be retried",
    "work failed",
    "work stopped",
    "lease expired",
    "prefetch failed",
)
_BEFORE_DOWNLOAD = (None, "starting")


def why_lost(job: Job, fails_with: str | None) -> str | None:
    """None if the job was cancelled, or ended as its video and its round's fault allow."""
    if job.status == "cancelled":
        return None
    if job.outcome is None:
        return f"{job} has no outcome, and is {job.status}"
    if job.payload.get("externalId") in UNPLAYABLE:
        is_right = job.status == "failed"
    else:
        is_right = job.status == "done" or (fails_with is not None and fails_with in job.outcome["error"])
    return None if is_right else f"{job} ended with {job.outcome}"


def lost_previews(letsdj: LetsDj, jobs: list[Job]) -> list[str]:
    """Of one round, since older previews make room for newer ones."""
    songs = {job.payload["externalId"] for job in jobs if (job.kind, job.status) == ("preview", "done")}
    with requests.Session() as session:
        session.trust_env = False
        lost = [song for song in songs if not session.head(letsdj.media_url(song, preview=True), timeout=30).ok]
    return [f"the preview of {song} isn't served" for song in lost]


def lost_media(cluster: Cluster) -> list[str]:
    """Songs that lets.dj knows but can't play whole, and songs that it wasn't told."""
    letsdj, lost = cluster.letsdj, []
    stored = [json.loads(path.read_text()) for path in cluster.data_dir.glob("library/*.json")]
    sizes = {track["external_id"]: track["size_bytes"] for track in stored}
    with requests.Session() as session:
        session.trust_env = False
        for song in letsdj.tracks:
            if len(session.get(letsdj.media_url(song), timeout=30).content) != sizes.get(song):
                lost.append(f"the song {song} isn't served whole")
        for song in sizes.keys() - letsdj.tracks.keys():
            if session.head(letsdj.media_url(song), timeout=30).ok:
                lost.append(f"the song {song} was never synced")
    return lost


def stale_songs(home: Home) -> list[str]:
    """Those that lets.dj still knows as their file was before it changed."""
    changed = (it for it in list(home.letsdj.tracks.values()) if it["title"] in home.changed)
    return [f"{it['title']} was not made again" for it in changed if it["durationSeconds"] != CHANGED_SECONDS]


def lost_lines(home: Home) -> list[str]:
    """Every line of every list must be a song that lets.dj knows, but for the one that names none."""
    preloads = Preloads(Storage(StorageSettings(data_dir=home.data_dir)))
    batches = list(preloads.each({*preloads.open_ids(), *preloads.finished_ids()}))
    lost = [f"{len(batches)} of {home.lists} lists are left"] * (len(batches) != home.lists)
    for line in (line for batch in batches for line in batch.preloads):
        is_ready = line.state is PreloadState.READY and line.external_id in home.letsdj.tracks
        if not (line.needs_owner if line.text == NO_SONG else is_ready):
            lost.append(f"{line.text!r} is {line.state}: {line.error}")
    return lost


def downloads(youtube: YouTube) -> dict[str, int]:
    return {song: count for (song, itag), count in list(youtube.downloads.items()) if itag == PICTURE_ITAG}


def duplicate_downloads(cluster: Cluster, youtube: YouTube, when_stored: dict[str, int]) -> list[str]:
    """Any download of a stored song, and any beyond one for each attempt that was cut short."""
    cut_short = _attempts_cut_short(cluster)
    return [
        f"{song} was downloaded {count} times; {cut_short[song]} attempts were cut short"
        for song, count in downloads(youtube).items()
        if count > min(1 + cut_short[song], when_stored.get(song, count))
    ]


def exited_roles(home: Home) -> list[str]:
    """Other than those that a fault ended."""
    deaths = Counter(entry["name"] for entry in _log_of(home) if entry["event"].startswith("a role died"))
    started = (home.up, home.second_worker)
    exited = [f"{it.args!r} exited with {it.returncode}" for it in started if it.poll() is not None]
    return exited + [f"{name} died {count} times by itself" for name, count in (deaths - home.ended).items()]


def memory_mb(home: Home) -> Counter[str]:
    """Of each role with its children, but no ffmpeg. Where the system doesn't measure PSS, a process's own pages."""
    sizes = Counter[str]()
    for name, role in (home.children() | {"second fetch": psutil.Process(home.second_worker.pid)}).items():
        for process in (role, *role.children(recursive=True)):
            with suppress(psutil.Error):
                if process.name() not in ("ffmpeg", "ffprobe"):
                    pages = process.memory_full_info()
                    sizes[name] += getattr(pages, "pss", pages.uss)
    return Counter({name: size // MEGABYTE for name, size in sorted(sizes.items())})


def _attempts_cut_short(cluster: Cluster) -> Counter[str]:
    # A cancellation counts too, since a dead worker can't log that it stopped.
    cancelled = [it for it in cluster.letsdj.jobs.values() if (it.kind, it.status) == ("fetch", "cancelled")]
    counts = Counter(source_of(job.payload["externalId"]) for job in cancelled)
    for entry in _log_of(cluster):
        if entry.get("event") in _ATTEMPT_CUT_SHORT and entry.get("phase", "") not in _BEFORE_DOWNLOAD:
            if entry.get("role") == "fetch":
                counts[entry["subject"]] += 1
            elif entry.get("work", "").startswith("fetch:"):
                counts[entry["work"].removeprefix("fetch:")] += 1
    return counts


def _log_of(cluster: Cluster) -> list[dict[str, str]]:
    return [json.loads(line) for line in cluster.log.splitlines() if line.startswith("{")]
