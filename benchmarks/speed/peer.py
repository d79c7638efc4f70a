"""The peer's way: a new `python -m yt_dlp` for each operation, and one download at a time."""

import shlex
import subprocess
import sys
import tempfile
import time

from benchmarks.speed.bench import new_id
from sandbox.youtube import YouTube


def search(youtube: YouTube) -> float:
    return _run(youtube, "-j", "--flat-playlist", f"ytsearch10:{new_id()} karaoke")


def clip(youtube: YouTube) -> float:
    return _run(youtube, *_download(360), "--download-sections", "*60-90")


def fetch(youtube: YouTube, video_id: str = "", *options: str) -> float:
    return _run(youtube, *_download(720, video_id), *options)


def _download(height: int, video_id: str = "") -> list[str]:
    formats = f"bv[vcodec^=avc1][height<={height}]+ba[ext=m4a]"
    return ["-f", formats, "--merge-output-format", "mp4", f"https://www.youtube.com/watch?v={video_id or new_id()}"]


def _run(youtube: YouTube, *arguments: str) -> float:
    command = [sys.executable, "-m", "yt_dlp", "--ignore-config", *shlex.split(youtube.ytdlp_args), *arguments]
    with tempfile.TemporaryDirectory() as folder:
        started_at = time.monotonic()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.monotonic() - started_at
