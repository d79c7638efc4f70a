"""Keeps roles running, and stops them all together."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import structlog

from roadie.backoff import backoff
from roadie.role import stop_on_signals

log = structlog.get_logger()

_CHECK_SECONDS = 0.25
_STOP_SECONDS = 6
# A role that ran this long starts again without delay.
_STABLE_SECONDS = 30
_PR_SET_PDEATHSIG = 1


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


@dataclass
class _Role:
    name: str
    command: list[str]
    essential: bool
    stops_last: bool
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    restart_at: float = 0
    quick_deaths: int = 0

    def spawn(self) -> None:
        # In its own session, so that Ctrl-C reaches only the supervisor, which stops things in order.
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=_end_with_parent
        )
        self.started_at = time.monotonic()

    def kill_group(self) -> None:
        """Also what a dead role left behind, such as gunicorn's workers on the port."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None


class Supervisor:
    def __init__(self) -> None:
        self._stop = stop_on_signals()
        self._roles: list[_Role] = []

    def start(self, name: str, command: list[str], *, essential: bool = True, stops_last: bool = False) -> None:
        """A wrong setting in an essential role stops them all; in another, only that role."""
        role = _Role(name, command, essential, stops_last)
        role.spawn()
        self._roles.append(role)

    def run(self) -> int:
        try:
            while not self._stop.wait(_CHECK_SECONDS):
                if not all(self._keep_running(role) for role in self._roles):
                    return os.EX_CONFIG
            return os.EX_OK
        finally:
            for last in (False, True):
                _stop([role for role in self._roles if role.stops_last is last])

    def _keep_running(self, role: _Role) -> bool:
        now = time.monotonic()
        if role.process is None:
            if now >= role.restart_at:
                role.spawn()
            return True
        if (code := role.process.poll()) is None:
            return True
        role.kill_group()
        if code == os.EX_CONFIG:
            role.restart_at = float("inf")
            return not role.essential
        role.quick_deaths = 1 if now - role.started_at > _STABLE_SECONDS else role.quick_deaths + 1
        role.restart_at = now + backoff(role.quick_deaths, first=0.2, longest=10)
        log.warning("a role died; starting it again", name=role.name, exit_code=code)
        return True


def _stop(roles: list[_Role]) -> None:
    processes = [role.process for role in roles if role.process]
    for process in processes:
        process.terminate()
    give_up_at = time.monotonic() + _STOP_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(give_up_at - time.monotonic(), 0))
    for role in roles:
        role.kill_group()
