"""What every role's process does first and last."""

import ctypes
import os
import platform
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from roadie.base import logs
from roadie.settings.groups import LogSettings, SettingsError, load

_M_ARENA_MAX = -8


@contextmanager
def running_as(role: str) -> Iterator[None]:
    """Set up logging, and turn a wrong setting into one line and an exit code that no supervisor retries."""
    share_one_heap()
    try:
        settings = load(LogSettings)
        logs.configure(role, as_json=settings.log_format == "json", level=settings.log_level)
        yield
    except SettingsError as error:
        print(logs.redact(f"roadie: {error}"), file=sys.stderr)
        sys.exit(os.EX_CONFIG)


def share_one_heap() -> None:
    """glibc would give each thread a heap of its own and keep its holes, though Python's threads take turns anyway."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # Under nohup, hanging up must go on meaning nothing.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            # From a thread, as the interrupted code may hold the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def command(module: str, *arguments: str) -> list[str]:
    # -P keeps a folder called "workers" in the owner's directory from shadowing ours.
    return [sys.executable, "-P", "-m", module, *arguments]


def become(arguments: list[str]) -> NoReturn:
    os.execv(arguments[0], arguments)


@contextmanager
def tethered(arguments: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Runs a program that ends, with all that it has started, when the block ends or this process is killed."""
    # Either closes the shell's input. It then kills its group, which the program has joined.
    with subprocess.Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0) as guard:
        process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, process_group=guard.pid, errors="replace", **options
        )
        try:
            yield process
        finally:
            process.kill()
            process.wait()
