"""What many tests share."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil

from sandbox.cluster import QUICK_SETTINGS, Cluster, quick_letsdj
from sandbox.youtube import YouTube

CHECKOUT = Path(__file__).parents[1]
DONE = {"state": "done"}
SONG_SECONDS = 10
PATIENCE = 60

# Every other host fails to resolve, the browser's own background requests included.
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1 , EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--autoplay-policy=no-user-gesture-required",
]


def quick_youtube(host="127.0.0.1", song_seconds=SONG_SECONDS):
    return YouTube(host, mbit=400, latency=0.01, song_seconds=song_seconds)


@contextmanager
def quick_cluster(song_seconds=SONG_SECONDS, **settings):
    """Redis, the library and stand-ins of their own, for a module's tests to share. No role runs yet."""
    with (
        quick_letsdj() as letsdj,
        quick_youtube(song_seconds=song_seconds) as youtube,
        Cluster(letsdj, youtube, QUICK_SETTINGS | settings) as cluster,
    ):
        yield cluster


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def chromium_path():
    """Playwright's own build can't play H.264."""
    names = ["chromium", "chromium-browser", "google-chrome"]
    names.append("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
    found = next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", names[0]), *names])), None)
    assert found, "Install Chromium, or set CHROMIUM to its path."
    return found


def probe(source):
    """ffprobe's streams, by "video" and "audio"."""
    output = subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", source])
    return {stream["codec_type"]: stream for stream in json.loads(output)["streams"]}
