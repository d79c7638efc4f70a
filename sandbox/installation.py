"""Roadie's settings and folders, in a temporary place, pointed at the stand-ins and at nothing else."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from sandbox.letsdj import LetsDj
from sandbox.machine import free_address
from sandbox.youtube import YouTube

ROADIE = [sys.executable, "-P", "-m", "roadie"]
NOWHERE = dict.fromkeys(("ROADIE_PUBLIC_DNS_URL", "ROADIE_LYRICS_URL"), f"http://{free_address()}")
NOWHERE["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/dev/null"
"""Keeps Roadie from public DNS and LRCLIB, and from the systemd of whoever runs the sandbox."""


class StackError(Exception):
    """Roadie did not start, or did not keep running."""


class Installation:
    """Runs `roadie init` and `start` on entering a `with` block, and `stop` before it removes its folder.

    `youtube=None` means the real YouTube. `settings` add to, or replace, the `ROADIE_*` variables.
    """

    def __init__(self, letsdj: LetsDj, youtube: YouTube | None, settings: Mapping[str, str] | None = None) -> None:
        self.letsdj = letsdj
        # Not TMPDIR: on macOS its path is too long for a unix socket's.
        self.folder = Path(tempfile.mkdtemp(prefix="roadie-", dir="/tmp"))
        self.log_file = self.folder / "roles.log"
        self.log_file.touch()
        media, metrics = free_address(), free_address()
        self.environment = {
            **without_own_settings(os.environ),
            **NOWHERE,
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

    def __enter__(self) -> Self:
        try:
            self.init()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def init(self) -> None:
        result = self.run("init")
        if result.returncode:
            raise StackError(f"`roadie init` failed:\n{result.stdout}{result.stderr}")

    def command(self, *arguments: str) -> list[str]:
        return [*ROADIE, *arguments]

    def start(self) -> None:
        """Start what should run from the beginning: here, nothing."""

    def stop(self) -> None:
        """End every process that was started."""

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def run(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        """Run one of the owner's commands, without a terminal."""
        return subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def is_serving(self) -> bool:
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
