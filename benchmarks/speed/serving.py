"""The media server against nginx, and behind paused players. It needs `wrk` and `nginx`."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import requests

from benchmarks.speed.bench import RUNS, Row, new_id, party, seconds
from sandbox.machine import free_address
from sandbox.youtube import YouTube

_RANGE = "bytes=1048576-2097151"
_PROCESSES = 2
_PAUSED_PLAYERS = 200


def serving() -> Iterator[Row]:
    with YouTube() as youtube, party(youtube, {"ROADIE_SERVE_PROCESSES": str(_PROCESSES)}) as stack:
        seconds(stack.letsdj.fetch(song := new_id()))
        url = stack.letsdj.media_url(song)
        with _nginx(requests.get(url, timeout=10).content) as nginx_url:
            ours, theirs = map(median, zip(*((_wrk(url), _wrk(nginx_url)) for _ in range(RUNS)), strict=True))
        detail = f"{ours:.0f} against {theirs:.0f} a second"
        yield Row("Serving 1 MiB ranges", ours / theirs, "× nginx", at_least=0.8, detail=detail)
        with ExitStack() as players:
            for _ in range(_PAUSED_PLAYERS):
                players.enter_context(_paused_player(url))
            time.sleep(1)
            slowest = max(first_byte_seconds(url) for _ in range(20))
        yield Row("New range, 200 paused players", slowest * 1000, "ms", 50, detail="the slowest of 20")


def first_byte_seconds(url: str) -> float:
    response = requests.get(url, headers={"Range": _RANGE}, timeout=10)
    response.raise_for_status()
    return response.elapsed.total_seconds()


def _paused_player(url: str) -> socket.socket:
    address = urlsplit(url)
    connection = socket.create_connection((address.hostname, address.port or 80))
    connection.sendall(f"GET {address.path}?{address.query} HTTP/1.1\r\nHost: x\r\nRange: bytes=0-\r\n\r\n".encode())
    connection.recv(1024)
    return connection


def _wrk(url: str) -> float:
    report = subprocess.check_output(["wrk", "-t1", "-c16", "-d4s", "-H", f"Range: {_RANGE}", url], text=True)
    if "Non-2xx" in report or "Socket errors" in report or not (rate := re.search(r"Requests/sec:\s*(\S+)", report)):
        raise RuntimeError(report)
    return float(rate[1])


@contextmanager
def _nginx(song: bytes) -> Iterator[str]:
    address = free_address()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "song.mp4").write_bytes(song)
        (folder / "nginx.conf").write_text(
            f"daemon off; worker_processes {_PROCESSES}; pid nginx.pid; events {{}}"
            f"http {{ access_log off; sendfile on; server {{ listen {address}; root {folder}; }} }}"
        )
        with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                time.sleep(0.5)
                yield f"http://{address}/song.mp4"
            finally:
                nginx.terminate()
