"""`roadie up` in a temporary folder, pointed at the stand-ins and at nothing else."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from sandbox.letsdj import LetsDj
from sandbox.youtube import YouTube

START_SECONDS = 90
STOP_SECONDS = 30


class StackError(Exception):
    """Roadie did not start, or did not keep running."""


class Stack:
    """Runs every role for the length of a `with` block, then removes its folder.

    `youtube=None` means the real YouTube. `settings` add to, or replace, the `ROADIE_*` variables.
    """

    def __init__(self, letsdj: LetsDj, youtube: YouTube | None, settings: Mapping[str, str] | None = None) -> None:
        self.letsdj = letsdj
        # Not TMPDIR: on macOS its path is too long for a unix socket's.
        self.folder = Path(tempfile.mkdtemp(prefix="roadie-", dir="/tmp"))
        self.log_file = self.folder / "roles.log"
        self.log_file.touch()
        media, metrics = _free_addresses(2)
        self.environment = {
            **without_own_settings(os.environ),
            "ROADIE_API_URL": letsdj.url,
            "ROADIE_SYNC_TOKEN": letsdj.token,
            "ROADIE_BASE_URL": f"http://{media}",
            "ROADIE_BIND": media,
            "ROADIE_METRICS_BIND": metrics,
            "ROADIE_DATA_DIR": str(self.folder / "data"),
            "ROADIE_STATE_DIR": str(self.folder / "state"),
            "ROADIE_CONSOLE_PASSWORD": secrets.token_urlsafe(12),
            **({} if youtube is None else {"ROADIE_YTDLP_ARGS": youtube.ytdlp_args}),
            **(settings or {}),
        }
        self.base_url = self.environment["ROADIE_BASE_URL"]
        self.metrics_url = f"http://{self.environment['ROADIE_METRICS_BIND']}/metrics"
        self.data_dir = Path(self.environment["ROADIE_DATA_DIR"])
        self.console_password = self.environment["ROADIE_CONSOLE_PASSWORD"]
        self._up: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            init = self.run("init")
            if init.returncode:
                raise StackError(f"`roadie init` failed:\n{init.stdout}{init.stderr}")
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def process(self) -> subprocess.Popen[bytes]:
        if self._up is None:
            raise StackError("`roadie up` has not been started.")
        return self._up

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run one of the owner's commands, without a terminal."""
        return subprocess.run(
            [sys.executable, "-m", "roadie", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def start(self) -> None:
        """Start `roadie up`, and wait until it has announced itself, polls and listens for media requests."""
        polls, deadline = len(self.letsdj.polls), time.monotonic() + START_SECONDS
        with self.log_file.open("ab") as log:
            self._up = subprocess.Popen(
                [sys.executable, "-m", "roadie", "up"],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Out of reach of the terminal's Ctrl-C, so that it gets one signal, from `stop`.
                process_group=0,
            )
        while not (self.letsdj.announcement and len(self.letsdj.polls) > polls and self._is_listening()):
            self.ensure_running()
            if time.monotonic() > deadline:
                raise StackError(f"`roadie up` was not ready within {START_SECONDS} s. Its log:\n{self.log}")
            time.sleep(0.05)

    def ensure_running(self) -> None:
        if (status := self.process.poll()) is not None:
            raise StackError(f"`roadie up` exited with status {status}. Its log:\n{self.log}")

    def stop(self) -> None:
        if self._up is None:
            return
        self._up.terminate()
        try:
            self._up.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._up.pid, signal.SIGKILL)
            self._up.wait()

    def _is_listening(self) -> bool:
        bind = urlsplit(f"//{self.environment['ROADIE_BIND']}")
        with suppress(OSError), socket.create_connection((bind.hostname, bind.port or 0), timeout=1):
            return True
        return False


def without_own_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment without the user's Roadie settings and proxies, which would lead away from the stand-ins."""
    return {
        name: value
        for name, value in environment.items()
        if not name.upper().startswith("ROADIE_") and not name.upper().endswith("_PROXY")
    }


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]
