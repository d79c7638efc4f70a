"""Loads yt-dlp once, and forks a runner for each slot that asks. They share its memory, and start at once."""

import gc
import os
import pickle
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from roadie.host.processes import command
from roadie.host.ytdlp_releases import environment_for, holding, installed_upgrade
from workers.runner.answering import serve
from workers.runner.messages import Toolbox

_LARGEST_REQUEST = 1 << 16


def main(requests: socket.socket, state_dir: Path, loaded: str | None = None) -> None:
    """`loaded` is the upgrade that this process started with. It starts over whenever that is not the one in force."""
    if loaded == str(upgrade := installed_upgrade(state_dir)):
        with holding(upgrade):
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            while select.select([requests], [], []) and installed_upgrade(state_dir) == upgrade:
                _fork_runner(requests)
        os.environ["PYTHONPATH"] = os.environ.get("PYTHONPATH", "").removeprefix(loaded).lstrip(os.pathsep)
    upgrade = installed_upgrade(state_dir)
    requests.set_inheritable(True)
    arguments = command("workers.runner.parent", str(requests.fileno()), str(state_dir), str(upgrade))
    os.execve(arguments[0], arguments, environment_for(upgrade))


def _fork_runner(requests: socket.socket) -> None:
    message, [slot], _, _ = socket.recv_fds(requests, _LARGEST_REQUEST, 1)
    # A collection would leave holes in the shared pages, which each runner would then fill and so copy.
    gc.disable()
    with suppress(Exception):  # The runner says what is wrong.
        ytdlp_args, stall_seconds, warm_up = pickle.loads(message)
        warm_up(Toolbox(ytdlp_args, print, stall_seconds))
    gc.freeze()
    if os.fork() == 0:
        try:
            requests.close()
            gc.enable()
            os.setsid()
            os.set_inheritable(slot, False)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.write(slot, os.getpid().to_bytes(4))
            serve(slot)
        finally:
            os._exit(1)
    os.close(slot)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]), *sys.argv[3:])
