"""What many tests share."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil

from roadie.board import Board
from roadie.settings.groups import Timings
from sandbox.cluster import QUICK_SETTINGS, Cluster, quick_letsdj, wait_until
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


@contextmanager
def leaving_no_trace(cluster):
    """A test's turn on a shared cluster. It answers for the rules broken in it, and its open jobs are cancelled."""
    letsdj, board, log_length = cluster.letsdj, Board(cluster.redis, Timings()), len(cluster.log)
    jobs_before, broken_before = len(letsdj.jobs), letsdj.violations
    try:
        yield
    finally:
        try:
            for job in letsdj.pending:
                letsdj.cancel(job)
            if any(job.is_abandoned for job in list(letsdj.jobs.values())[jobs_before:]):
                # One may be on its way to the board, and is surely there by the poll after next.
                polls = len(letsdj.polls)
                wait_until(lambda: len(letsdj.polls) > polls + 1, "two more polls")
            wait_until(lambda: not (it := board.overview()).works and not it.paused_seconds, "the board to rest")
            wait_until(lambda: not any((cluster.data_dir / "scratch").iterdir()), "the scratch folder to empty")
        finally:
            print(cluster.log[log_length:])
    assert [it for it in letsdj.violations if it not in broken_before] == []
    assert "Traceback" not in cluster.log[log_length:]


def write_cookies(path, account, expires=0):
    lines = [f".youtube.com\tTRUE\t/\tTRUE\t{expires}\t{name}\t{account}" for name in ("LOGIN_INFO", "SAPISID")]
    path.write_text("\n".join(["# Netscape HTTP Cookie File", *lines, ""]))
    return path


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
