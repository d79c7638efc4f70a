"""Keeps roles running, and stops them all together."""

import ctypes
import gc
import multiprocessing
import os
import runpy
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import Any

import structlog

from roadie.base.waiting import backoff, wait_for
from roadie.host.role import stop_on_signals

log = structlog.get_logger()

_CHECK_SECONDS = 0.25
_STOP_SECONDS = 6
# A role that ran this long starts again without delay.
_STABLE_SECONDS = 30
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
# Forked roles share one copy of the libraries. On macOS, reading the proxy settings crashes a forked process.
_PROCESSES: Any = multiprocessing.get_context(
    multiprocessing.get_start_method(allow_none=True) or ("fork" if sys.platform == "linux" else "spawn")
)
FORKS = _PROCESSES.get_start_method() == "fork"


@dataclass
class _Role:
    name: str
    module: list[str]
    """What follows `python -m`."""
    essential: bool
    stops_last: bool
    once: bool
    process: BaseProcess | None = None
    started_at: float = 0
    restart_at: float = 0
    quick_deaths: int = 0

    def spawn(self) -> None:
        # The collector would otherwise write to every shared page, and give each role a copy of its own.
        gc.freeze()
        self.process = _PROCESSES.Process(target=_run_role, args=(self.name, self.module))
        self.process.start()
        self.started_at = time.monotonic()

    def kill_group(self) -> None:
        """Also what a dead role left behind, such as gunicorn's workers on the port."""
        if self.process and self.process.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
            self.process.join()
            self.process = None


def _run_role(name: str, module: list[str]) -> None:
    # In its own session, Ctrl-C reaches only the supervisor, which stops things in order.
    os.setsid()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        libc.prctl(_PR_SET_NAME, f"roadie-{name}".encode())
    sys.argv = module
    runpy.run_module(module[0], run_name="__main__")


class Supervisor:
    def __init__(self) -> None:
        self._stop = stop_on_signals()
        self._roles: list[_Role] = []

    def start(
        self, name: str, *module: str, essential: bool = True, stops_last: bool = False, once: bool = False
    ) -> None:
        """A wrong setting in an essential role stops them all; in another, only that role."""
        role = _Role(name, list(module), essential, stops_last, once)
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
        if (code := role.process.exitcode) is None:
            return True
        role.kill_group()
        if code == os.EX_CONFIG or role.once:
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
    # Not `join`, which waits on a pipe that a role's own children may hold open.
    wait_for(lambda: not any(process.is_alive() for process in processes), _STOP_SECONDS, every=0.02)
    for role in roles:
        role.kill_group()
