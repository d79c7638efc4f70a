"""Encodes the media and a certificate once for each user and song length, in the temporary folder."""

import fcntl
import hashlib
import math
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from sandbox.machine import users_folder
from sandbox.voice import SUNG_SOUND

CLIP_SECONDS = 5
FFMPEG = "ffmpeg -v error -nostdin -y"

_H264 = f"-t {CLIP_SECONDS} -c:v libx264 -preset veryfast -profile:v main -g 150 -sc_threshold 0"
_VP9 = f"-t {CLIP_SECONDS} -c:v libvpx-vp9 -deadline realtime -cpu-used 8"
# Songs of every length loop these.
_CLIPS = [
    f"{FFMPEG} -f lavfi -i testsrc2=1280x720:30 {_H264} -b:v 900k 720.mp4",
    f"{FFMPEG} -f lavfi -i testsrc2=640x360:30 {_H264} -b:v 250k 360.mp4",
    f"{FFMPEG} -f lavfi -i testsrc2=1280x720:30 {_VP9} -b:v 700k 720.webm",
]


def recipe(seconds: int, clips: str) -> list[list[str]]:
    """Commands in stages: those of one stage need only the files of earlier stages."""
    dash = "-movflags dash+global_sidx+frag_keyframe"
    tone = (
        f"{FFMPEG} -f lavfi -i sine=440:r=44100 -f lavfi -i anoisesrc=c=pink:a=0.2:r=44100 -ac 2 -filter_complex amix"
    )
    aac = f"-t {seconds} -c:a aac -aac_coder fast -b:a 128k -movflags dash+global_sidx -frag_duration 10000000 -f mp4"
    # Looping a short clip costs next to nothing, where encoding the whole song would take minutes.
    loop = f"{FFMPEG} -stream_loop {math.ceil(seconds / CLIP_SECONDS) - 1}"
    copy = f"-t {seconds} -c copy"
    hls = f"-hls_time {CLIP_SECONDS} -hls_playlist_type vod"
    return [
        [
            f"{tone},volume=11dB {aac} aac.m4a",
            f"{tone} {aac} quiet.m4a",
            f"{FFMPEG} -filter_complex {SUNG_SOUND} {aac} sung.m4a",
            f"{tone},volume=19dB {aac} loud.m4a",
            f"{tone},volume=11dB -t {seconds} -c:a libopus -compression_level 0 -b:a 128k -dash 1 opus.webm",
            "openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=stand-in -keyout key.pem -out cert.pem",
        ],
        [
            f"{FFMPEG} -i {clips}/720.mp4 -frames:v 1 -s 720x404 still.jpg",
            f"{loop} -i {clips}/720.mp4 {copy} {dash} 720.mp4",
            f"{loop} -i {clips}/360.mp4 {copy} {dash} 360.mp4",
            f"{loop} -i {clips}/720.webm {copy} -dash 1 720.webm",
            f"{loop} -i {clips}/360.mp4 -i aac.m4a {copy} -movflags faststart merged.mp4",
            f"{loop} -i {clips}/360.mp4 -i aac.m4a {copy} {hls} index.m3u8",
            f"{loop} -i {clips}/720.mp4 -i aac.m4a {copy} {hls} tall.m3u8",
        ],
    ]


def load(seconds: int) -> Path:
    """The folder of fixtures for songs of this length, built if need be."""
    clips = _built("clips", [_CLIPS])
    return _built(f"{seconds}s", recipe(seconds, f"../../{clips.name}"))


def _built(name: str, stages: list[list[str]]) -> Path:
    # The name changes with the recipe, so that an upgrade never meets stale files.
    folder = users_folder() / f"{name}-{hashlib.sha256(repr(stages).encode()).hexdigest()[:8]}"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _build(stages, folder)
    return folder


def _build(stages: list[list[str]], folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        for commands in stages:
            list(pool.map(partial(_run, draft), commands))
        draft.rename(folder)


def _run(folder: Path, command: str) -> None:
    result = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"Could not make the stand-in YouTube's files: `{command}` said: {result.stderr.strip()}")
