"""The processes inside a role that a cluster started, and ways to make them and their disks fail."""

import fcntl
import os
import signal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import Popen

import psutil


def runners_of(worker: Popen[bytes]) -> list[psutil.Process]:
    """Each leads a group, and is the worker's child, or was forked by one."""
    children = _living_children(psutil.Process(worker.pid))
    family = children + [it for child in children for it in _living_children(child)]
    return [it for it in family if _leads_group(it)]


def _leads_group(process: psutil.Process) -> bool:
    with suppress(ProcessLookupError):
        return os.getpgid(process.pid) == process.pid
    return False


def ffmpegs_of(worker: Popen[bytes], argument: str | None = None) -> list[psutil.Process]:
    """Those given this argument, or all. One that ends while it is being looked at is left out."""
    found = []
    for child in (child for runner in runners_of(worker) for child in _living_children(runner)):
        with suppress(psutil.NoSuchProcess):
            if child.name() == "ffmpeg" and (argument is None or argument in child.cmdline()):
                found.append(child)
    return found


def kill(role: Popen[bytes]) -> None:
    """Only its first process, so that the rest must notice by themselves."""
    role.kill()
    role.wait()


@contextmanager
def frozen(role: Popen[bytes] | psutil.Process) -> Iterator[None]:
    """Its whole process group. A worker's runners have groups of their own, and go on."""
    os.killpg(role.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(role.pid, signal.SIGCONT)


@contextmanager
def hanging(paths: Iterable[Path]) -> Iterator[None]:
    """On Linux, opening a leased file waits until the holder lets go, as opening one on a silent share does.

    A file that someone has open can't be leased, which raises BlockingIOError.
    """
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGIO, before)
        for path in paths:
            fcntl.fcntl(stack.enter_context(path.open("rb")), fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield


def _living_children(parent: psutil.Process) -> list[psutil.Process]:
    living = []
    with suppress(psutil.NoSuchProcess):
        for child in parent.children():
            with suppress(psutil.NoSuchProcess):
                if child.status() != psutil.STATUS_ZOMBIE:
                    living.append(child)
    return living
