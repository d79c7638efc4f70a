"""Starts a role as a fork of one process that has the code loaded, as `roadie up` does. Loading is most of a start."""

import ctypes
import gc
import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from roadie.host.supervisor import _PR_SET_PDEATHSIG
from workers.runner import parent

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.preloaded"])


class Forked:
    """As much of a Popen as the tests use."""

    def __init__(self, args, folder, environment, log_file):
        self.args, module = args, args[args.index("-m") + 1 :]
        self._process = _FORKS.Process(target=_run, args=(module, folder, environment, log_file))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(module, folder, environment, log_file):
    os.setpgid(0, 0)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with log_file.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    gc.freeze()
    sys.argv = [*module, _start_runner_parent(environment)] if module[0] == "workers" else module
    runpy.run_module(module[0], run_name="__main__")


def _start_runner_parent(environment):
    """It ends with the pool, as it would with `roadie up`."""
    theirs, ours = socket.socketpair(type=socket.SOCK_DGRAM)
    if os.fork() == 0:
        try:
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            parent.main(theirs, Path(environment["ROADIE_STATE_DIR"]), loaded="None")
        finally:
            os._exit(1)
    return str(ours.detach())
