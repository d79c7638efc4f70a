"""Starting and ending processes. Runners use this, so it loads neither the settings nor the log."""

import ctypes
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc would give each thread a heap of its own and keep its holes, though Python's threads take turns anyway."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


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
