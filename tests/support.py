"""What many tests share."""

import json
import os
import shutil
import subprocess

from sandbox.youtube import YouTube

SONG_SECONDS = 10
PATIENCE = 60

# Every other host fails to resolve, the browser's own background requests included.
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1 , EXCLUDE localhost",
    "--disable-background-networking",
    "--disable-component-update",
    "--autoplay-policy=no-user-gesture-required",
]


def quick_youtube(host="127.0.0.1", song_seconds=SONG_SECONDS):
    return YouTube(host, mbit=400, latency=0.01, song_seconds=song_seconds)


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
