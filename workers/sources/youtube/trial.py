"""`roadie upgrade`'s test of a new yt-dlp: a real runner starts on it, and downloads a stream from this process."""

import fcntl
import random
import re
import sys
import threading
from contextlib import closing, suppress
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer

from packaging.version import Version

from roadie.host.ytdlp_releases import locking
from roadie.model.failures import Cause, Failure
from roadie.settings.groups import Timings, WorkerSettings, load
from workers.runner.handle import Runner
from workers.runner.messages import Toolbox
from workers.sources.youtube import questions
from workers.sources.youtube.transfer import Abandoned
from workers.sources.youtube.warm import warm_up, ytdlp_of

_CONTENT = random.Random(0).randbytes(1 << 19)


class _Stream(BaseHTTPRequestHandler):
    """It answers the next request only after the last one has hung up."""

    def do_GET(self) -> None:
        first, size = int(re.findall(r"\d+", self.headers.get("Range", "0"))[0]), len(_CONTENT)
        self.send_response_only(HTTPStatus.PARTIAL_CONTENT)
        self.send_header("Content-Range", f"bytes {first}-{size - 1}/{size}")
        self.send_header("Content-Length", str(size - first))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(_CONTENT[first:])
            self.rfile.read()


def find_fault(tools: Toolbox, url: str, target: Path) -> str | None:
    """Stop a download and resume it, as happens to one that a more urgent song overtakes."""
    # The owner's proxy could not reach this machine, and their other options may not suit it either.
    ytdlp = ytdlp_of(replace(tools, ytdlp_args="--proxy ''"))
    stream = {"url": url, "protocol": "http"}

    def stop(_done_bytes: int, _total_bytes: int | None) -> None:
        with locking(target, fcntl.LOCK_EX | fcntl.LOCK_NB):
            raise Abandoned

    try:
        with suppress(Abandoned):
            ytdlp.download(stream, target, stop)
    except BlockingIOError:
        return "it locks the file that it writes, which fails on an SMB share"
    if (kept_bytes := target.stat().st_size) == len(_CONTENT):
        return "it could not stop a download"
    reached: list[int] = []
    ytdlp.download(stream, target, lambda done_bytes, _: reached.append(done_bytes))
    if min(reached) <= kept_bytes or target.read_bytes() != _CONTENT:
        return "it could not resume a download"
    return None


def main(state_dir: Path, expected: Version) -> None:
    """Print the JavaScript runtime, or exit with the reason as the last line."""
    runner = Runner(load(WorkerSettings).ytdlp_args, load(Timings).stall_seconds, state_dir, warm_up)
    with closing(runner), TCPServer(("127.0.0.1", 0), _Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        runner.refresh()
        try:
            version, js_runtime = runner.call(questions.describe_tools)
            fault = runner.call(find_fault, f"http://127.0.0.1:{server.server_address[1]}/", state_dir / "stream")
        except Failure as failure:
            # A runner that crashed has printed its own reason.
            sys.exit(1 if failure.cause is Cause.CRASHED else failure.detail or failure.message)
    if Version(version).release != expected.release:
        sys.exit(f"the runner loaded yt-dlp {version} instead")
    if not js_runtime:
        sys.exit("it found no JavaScript runtime that works")
    if fault:
        sys.exit(fault)
    print(js_runtime)


if __name__ == "__main__":
    # The runner finds a function by its module's name, and could not find one in `__main__`.
    from workers.sources.youtube import trial

    trial.main(Path(sys.argv[1]), Version(sys.argv[2]))
